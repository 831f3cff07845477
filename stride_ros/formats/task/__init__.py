"""Task files and demonstrations."""
