# A depthwise VGG-16. It starts blank, so it needs many more views and epochs than the others.
base: maize.yaml
classifier: {network: vgg, epochs: 3, learning_rate: 0.003, batch_size: 16}
