# DenseNet-121.
base: maize.yaml
classifier: {network: densenet, epochs: 3, learning_rate: 0.001, batch_size: 16}
