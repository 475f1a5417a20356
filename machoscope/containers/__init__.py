"""What images come wrapped in: fat files, static archives, folders, zips and text stubs."""
