"""From a spectrum to a reading: the model file and all that it holds."""
