"""What machine code does: `decode`, then `dataflow`, then `infer`, then `calls`."""
