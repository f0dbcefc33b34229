description: the same operations at a CPU's sizes
device: cpu
budget: 15s
publishable: false
