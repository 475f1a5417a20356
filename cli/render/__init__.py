"""Results as lines for people. Text from a binary is escaped in `output`, and only there."""
