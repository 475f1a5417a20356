"""One Mach-O image as an address space.

`container` reads the load commands, `fixups` picks the decoder for the stored pointers,
and `address_space` answers "what is at this address?" for everything above.
"""
