# A plain ConvNeXt-T.
base: maize.yaml
classifier: {network: convnext, epochs: 3, learning_rate: 0.002, batch_size: 16}
