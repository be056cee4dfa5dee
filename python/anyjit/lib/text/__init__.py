"""Strings and `bytes` at run time. Their loops are serial, so that no string is ever made on a device."""
