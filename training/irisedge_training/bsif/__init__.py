"""Binarized statistical image features (Kannala & Rahtu, 2012): filters, codes and histograms."""
