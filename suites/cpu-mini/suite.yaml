description: a check of the pipeline, in a minute or two
device: cpu
evals: 8
seeds: 3
publishable: false
