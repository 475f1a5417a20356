"""What an instruction does to the general registers, to memory and to the flow of control.

Each decoder gives an instruction as a tuple of operations, and an operation as `(kind, a, b, c,
d)`, padded with zeros. They are plain integers, since the interpreter's loop is the hot path.
An operation that leaves the block, from JUMP on, is the last of its instruction.

An operation may say less than the instruction does, but every register that is written, and all
memory that may be on the stack, must be covered: FORGET and a STORE of UNKNOWN are always right.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

Operation = tuple[int, int, int, int, int]
Instruction = tuple[Operation, ...]

MOVE = 0  # a = b. Also a move that narrows, extends, masks with 1 or 0xff, or signs a pointer.
LOAD = 1  # a = the d bytes at register b plus the number c
CALL = 2  # call the instruction's own address plus the number a
STORE = 3  # the d bytes at register b plus the number c = a
RELATIVE = 4  # a = (the instruction's own address & the number c) + the number b
ADD = 5  # a = b + the number c
CONSTANT = 6  # a = the number b
FORGET = 7  # a = something unknown
SUM = 8  # a = b + (c << the number d)
COMPARE = 9  # FLAGS = a against the number b. A test of a's lowest bit or byte compares with 0.
SELECT = 10  # a = c if FLAGS meet the condition d, or else b
NEGATE = 11  # a = b ^ 1
SET_IF = 12  # a = whether FLAGS meet the condition b
OR = 13  # a = b | c
CALL_REGISTER = 14  # call a
JUMP = 15  # to the instruction's own address plus the number a
BRANCH = 16  # the same, if register b meets the condition c
JUMP_REGISTER = 17  # to a
RETURN = 18
TRAP = 19  # also for bytes that are no instruction

# Conditions. Of a general register, EQUAL means that it is zero.
EQUAL, NOT_EQUAL, OTHER = range(3)

# Registers are numbered as on arm64: arguments from 0, and a call destroys those below PRESERVED.
PRESERVED = 19
ASYNC_CONTEXT = 22  # Swift's, which is x22 or r14
FRAME = 29
STACK = 31
ZERO = 32  # only read
UNKNOWN = 33  # only read
SCRATCH = 34  # for use within one instruction, as is the next
SCRATCH_2 = 35
FLAGS = 36
REGISTER_COUNT = 37


class Decoded(Struct, frozen=True, gc=False):
    """Consecutive instructions, and the address of each. Iterating gives them in pairs.

    `controls` has the index of each that calls or leaves the block, and perhaps of others.
    """

    addresses: list[int]
    instructions: list[Instruction]
    controls: list[int]

    def __iter__(self) -> Iterator[tuple[int, Instruction]]:
        return zip(self.addresses, self.instructions, strict=True)


class Processor(NamedTuple):
    """A decoder, and the calling convention in its numbering of the registers.

    `decode` takes bytes and their address, and never fails. A call leaves STACK as it was.
    A large struct is returned through `result_address`, and Swift passes `self` in `context`.
    """

    decode: Callable[[bytes, int], Decoded]
    argument_count: int
    result: int
    result_address: int
    context: int
