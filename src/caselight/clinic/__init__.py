"""What a clinic does with its library, apart from training and reading."""
