description: losses, statistics and layers of several stages
device: cpu
budget: 15s
publishable: false
