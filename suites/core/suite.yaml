description: the products, pipelines and scans of language models, at a GPU's sizes
budget: 60s
seeds: 3
