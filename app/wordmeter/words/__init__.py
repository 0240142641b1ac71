"""What SAX, SAXO and Hybrid share: letters, what they mean, and what can be measured with them."""
