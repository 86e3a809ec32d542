# EfficientNet-B0.
base: maize.yaml
classifier: {network: efficientnet, epochs: 4, learning_rate: 0.002, batch_size: 16}
