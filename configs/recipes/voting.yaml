# Four networks, whose probabilities are averaged.
base: maize.yaml
classifier: {network: efficientnet, epochs: 4, learning_rate: 0.002, batch_size: 16}
ensemble:
  method: voting
  partners:
    - {network: densenet, epochs: 3, learning_rate: 0.001, batch_size: 16}
    - {network: seresnet, epochs: 2, learning_rate: 0.002, batch_size: 16}
    - {network: vgg, epochs: 3, learning_rate: 0.003, batch_size: 16}
