"""The ways of fitting a predictor to a calibration, one to a file."""
