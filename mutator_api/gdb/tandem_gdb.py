"""Shows Tandem's handles and arrays in gdb. Load it with `source`.

It only reads memory, so it works on a core file, and runs none of the program's code.
"""

import gdb
import gdb.printing
import gdb.types

# From tandem/abi/layout.h, header.h and tagged_member.h.
GRANULE_BYTES = 16
HEADER_BYTES = 8
REGION_SHIFT = 18
MAX_REGIONS = 1 << 24
LENGTH_SHIFT = 48
LARGE_ARRAY = 0xFFFF
FORWARDED = 1
BODY_TAG = 1
IS_HANDLE = 1
MARKS = 3
INTEGER_BIT = 1 << 63


def read(address, size=8):
    return int.from_bytes(gdb.selected_inferior().read_memory(address, size), "little")


def word_in(value):
    """The one word inside a Slot or a std::atomic, however the standard library wraps it."""
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        fields = value.type.strip_typedefs().fields()
        value = value[next(f for f in fields if hasattr(f, "bitpos") and f.type.sizeof == 8)]
    return int(value) % (1 << 64)


def current(word):
    """The load barrier: a slot may hold the address that its object has moved from."""
    flags = read(int(gdb.parse_and_eval("(long)&'tandem::detail::evacuation_flags'")))
    if word & INTEGER_BIT or not read(flags + (word >> REGION_SHIFT) % MAX_REGIONS, 1):
        return word
    header = read(word - word % GRANULE_BYTES - HEADER_BYTES)
    return header - FORWARDED + word % GRANULE_BYTES if header & FORWARDED else word


def in_handle(handle):
    return current(read(handle)) if handle else 0


def in_root(root):
    """Until a Root has a handle, its word says where it was made."""
    word = word_in(root["word_"])
    return in_handle(word - IS_HANDLE) if word & IS_HANDLE else 0


def in_local(local):
    link = local["link_"]
    return in_handle(int(link["handle_"])) if link["handle_"] else int(link["pointer_"])


def in_weak(weak):
    cell = word_of(weak["cell_"])
    return current(read(cell)) if cell else 0


TAGGED = {
    "tandem::Tagged": lambda tagged: int(tagged["bits_"]),
    "tandem::TaggedMember": lambda member: current(word_in(member["slot_"])),
}
HANDLES = {
    "tandem::Root": in_root,
    "tandem::Member": lambda member: current(word_in(member["slot_"])),
    "tandem::Pin": lambda pin: in_handle(int(pin["handle_"])),
    "tandem::Local": in_local,
    "tandem::Weak": in_weak,
    "tandem::Soft": in_weak,
    "tandem::detail::WeakReference": in_weak,  # WeakMember and SoftMember
    **TAGGED,
}


def template_of(value):
    return (gdb.types.get_basic_type(value.type).tag or "").partition("<")[0]


def pointer_to_argument(value, address):
    target = gdb.types.get_basic_type(value.type).template_argument(0)
    return gdb.Value(address).cast(target.pointer())


def word_of(handle):
    return HANDLES[template_of(handle)](handle)


def pointer_in(handle):
    word = word_of(handle)
    if template_of(handle) in TAGGED:
        word = 0 if word & INTEGER_BIT else word & ~MARKS
    return pointer_to_argument(handle, word)


class HandlePrinter:
    """It shows the pointer and not the object, because graphs have cycles."""

    def __init__(self, handle):
        self.handle = handle

    def to_string(self):
        pointer = pointer_in(self.handle)
        text = f"({pointer.type}) {int(pointer):#x}" if pointer else "null"
        word = word_of(self.handle)
        if template_of(self.handle) not in TAGGED:
            return text
        if word & INTEGER_BIT:
            magnitude = word - INTEGER_BIT
            return f"integer {magnitude - INTEGER_BIT if magnitude >> 62 else magnitude}"
        return f"{text} with marks {word & MARKS}" if word & MARKS else text


class ArrayPrinter:
    def __init__(self, array):
        start = int(array.address)
        self.length = read(start - HEADER_BYTES) >> LENGTH_SHIFT
        if self.length == LARGE_ARRAY:
            start, self.length = read(start) & ~BODY_TAG, read(start + 8)
        self.elements = pointer_to_argument(array, start)

    def to_string(self):
        return f"tandem::Array of length {self.length}"

    def children(self):
        return ((str(index), self.elements[index]) for index in range(self.length))

    def display_hint(self):
        return "array"


class Printers(gdb.printing.PrettyPrinter):
    def __call__(self, value):
        # A nested class, such as Array<T>::Element, is not the template itself.
        if not (gdb.types.get_basic_type(value.type).tag or "").endswith(">"):
            return None
        if template_of(value) in HANDLES:
            return HandlePrinter(value)
        return ArrayPrinter(value) if template_of(value) == "tandem::Array" else None


class Get(gdb.Function):
    """$tandem(handle): the plain pointer in a Root, Member, Local, Pin, Weak or Soft."""

    def invoke(self, handle):
        if template_of(handle) not in HANDLES:
            raise gdb.GdbError(f"$tandem() takes one of Tandem's handles, not a {handle.type}")
        return pointer_in(handle)


gdb.printing.register_pretty_printer(None, Printers("tandem"), replace=True)
Get("tandem")
