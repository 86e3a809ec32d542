# ResNet-50 with squeeze-and-excitation.
base: maize.yaml
classifier: {network: seresnet, epochs: 2, learning_rate: 0.002, batch_size: 16}
