"""Reading and writing files of any content: text, YAML, XML, meshes and tensors."""
