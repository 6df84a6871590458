"""Shows Tandem's handles, arrays, strings and containers in gdb. Load it with `source`.

It only reads memory, so it works on a core file, and runs none of the program's code.
"""

import functools
import itertools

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
TYPE_MASK = (1 << LENGTH_SHIFT) - 256
# From tandem/string.h and detail/hash_tags.h.
MAX_INLINE_STRING = 4096
TAG_BITS = 0x7F


def read(address, size=8):
    return int.from_bytes(gdb.selected_inferior().read_memory(address, size), "little")


def word_in(value):
    """The one word inside a Slot or a std::atomic, however the standard library wraps it."""
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        fields = value.type.strip_typedefs().fields()
        value = value[next(f for f in fields if hasattr(f, "bitpos") and f.type.sizeof == 8)]
    return int(value) % (1 << 64)


@functools.cache
def address_in_process(symbol, _inferior, _pid):
    """gdb may take many milliseconds to find a symbol, and a container has thousands of slots."""
    return int(gdb.parse_and_eval(f"(long)&'{symbol}'"))


def current(word):
    """The load barrier: a slot may hold the address that its object has moved from."""
    inferior = gdb.selected_inferior()
    flags = read(address_in_process("tandem::detail::evacuation_flags", inferior.num, inferior.pid))
    if word & INTEGER_BIT or not read(flags + (word >> REGION_SHIFT) % MAX_REGIONS, 1):
        return word
    header = read(word - word % GRANULE_BYTES - HEADER_BYTES)
    return header - FORWARDED + word % GRANULE_BYTES if header & FORWARDED else word


def length_of(address):
    return read(address - HEADER_BYTES) >> LENGTH_SHIFT


def type_info_of(address):
    return value_at(read(address - HEADER_BYTES) & TYPE_MASK,
                    gdb.lookup_type("tandem::detail::TypeInfo"))


def type_name_of(address):
    name = type_info_of(address)["name"]
    # The standard libraries name and order the two fields of a string_view differently.
    fields = [name[f] for f in name.type.strip_typedefs().fields() if hasattr(f, "bitpos")]
    length, text = sorted(fields, key=lambda f: f.type.strip_typedefs().code == gdb.TYPE_CODE_PTR)
    return text.string(length=int(length))


def value_at(address, value_type):
    return gdb.Value(address).cast(value_type.pointer()).dereference()


def align_up(offset, alignment):
    return -(-offset // alignment) * alignment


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


def template_name(value_type):
    return (gdb.types.get_basic_type(value_type).tag or "").partition("<")[0]


def template_of(value):
    return template_name(value.type)


def argument_of(value, index=0):
    return gdb.types.get_basic_type(value.type).template_argument(index)


def pointer_to_argument(value, address):
    return gdb.Value(address).cast(argument_of(value).pointer())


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
        if pointer and gdb.types.get_basic_type(pointer.type.target()).tag == "tandem::String":
            text += " " + pointer.dereference().format_string()
        word = word_of(self.handle)
        if template_of(self.handle) not in TAGGED:
            return text
        if word & INTEGER_BIT:
            magnitude = word - INTEGER_BIT
            return f"integer {magnitude - INTEGER_BIT if magnitude >> 62 else magnitude}"
        return f"{text} with marks {word & MARKS}" if word & MARKS else text


def elements_of(array):
    """The address and the number of the elements of the Array at an address."""
    if length_of(array) != LARGE_ARRAY:
        return array, length_of(array)
    return read(array) & ~BODY_TAG, read(array + 8)


def in_array(array):
    start, length = elements_of(int(array.address))
    elements = pointer_to_argument(array, start)
    return length, (elements[index] for index in range(length))


def in_sequence(sequence):
    """A Vector or a Deque. Its chunks are the leaves of a tree of Arrays: see chunk_tree.h."""
    ends = sequence["ends_"]
    first = int(ends["first"]) if template_of(sequence) == "tandem::Deque" else 0
    element_type = argument_of(sequence)

    def chunk_at(number):
        node, bits = word_of(ends["chunks"]["root_"]), int(ends["chunks"]["bits_"])
        while bits:
            bits -= length_of(node).bit_length() - 1
            ways = range(length_of(node)) if number is None else [(number >> bits) % length_of(node)]
            node = next(filter(None, (current(read(node + 8 * way)) for way in ways)))
        return node

    def elements():
        for position in range(first, first + int(ends["size"])):
            if position == first:
                any_chunk = chunk_at(None)
                chunk_length = length_of(any_chunk)
                is_boxed = (type_name_of(any_chunk).startswith("tandem::Member<")
                            and template_name(element_type) != "tandem::Member")
            chunk, offset = chunk_at(position // chunk_length), position % chunk_length
            address = (current(read(chunk + 8 * offset)) if is_boxed
                       else chunk + offset * element_type.sizeof)
            yield value_at(address, element_type)

    return int(ends["size"]), elements()


def in_adaptor(adaptor):
    return in_sequence(adaptor["c"])


def entry_at(container, address):
    """The key at an address, and in a map the value after it."""
    key = value_at(address, argument_of(container))
    if template_of(container).endswith("Set"):
        return key
    value_type = argument_of(container, 1)
    return key, value_at(address + align_up(key.type.sizeof, value_type.alignof), value_type)


def cell_type_of(container):
    """By its name, since compilers leave a class's aliases out of the debug information."""
    owner = gdb.types.get_basic_type(container.type)
    while bases := [field.type for field in owner.fields() if field.is_base_class]:
        owner = bases[0]
    arguments = owner.tag.partition("<")[2]  # of the HashTable, or of the ConcurrentMap
    if template_of(container) == "tandem::ConcurrentMap":
        # libc++ keeps its names in an inline namespace, which shows in any of them.
        is_libcxx = "std::__1::" in str(gdb.lookup_type("tandem::detail::TypeInfo")["name"].type
                                        .strip_typedefs())
        arguments = f"{arguments[:-1].rstrip()}, std::{'__1::' * is_libcxx}equal_to<void> >"
    return gdb.lookup_type("tandem::detail::MapCell<" + arguments)


def entry_in_cell(container, cell_type, address):
    held = value_at(address, cell_type)["held"]
    is_its_own_key = (template_of(container).endswith("Set")
                      and template_name(argument_of(container)) == "tandem::Member")
    is_boxed = template_of(held) == "tandem::Member" and not is_its_own_key
    return entry_at(container, word_of(held) if is_boxed else address)


def leaves_below(branch):
    """A marked Branch leads to an Array of more: see inline_array.h."""
    if branch & INTEGER_BIT or not branch:
        return
    if not branch & MARKS:
        yield branch
        return
    fork = branch & ~MARKS
    for way in range(length_of(fork)):
        yield from leaves_below(current(read(fork + 8 * way)))


def in_hash_table(table):
    def entries():
        # A segment may fill several adjacent Branches.
        for segment, _ in itertools.groupby(leaves_below(word_of(table["directory_"]["root_"]))):
            # It has a tag for each cell, and ends with the cells.
            cell_type, capacity = cell_type_of(table), int(table["capacity_"])
            tags = segment + int(type_info_of(segment)["fixed_bytes"])
            cells = tags + (length_of(segment) - capacity) * cell_type.sizeof
            for cell in range(capacity):
                if read(tags + cell, 1) & TAG_BITS:
                    yield entry_in_cell(table, cell_type, cells + cell * cell_type.sizeof)

    return int(table["size_"]), entries()


def in_concurrent_map(container):
    def entries_below(branch):
        for leaf in leaves_below(branch):
            state = current(read(leaf))  # the set of its live cells, or else its successor
            yield from entries_below(state)
            cell_type, cells = cell_type_of(container), leaf + int(type_info_of(leaf)["fixed_bytes"])
            for cell in range(length_of(leaf) if state & INTEGER_BIT else 0):
                if state >> cell & 1:
                    yield entry_in_cell(container, cell_type, cells + cell * cell_type.sizeof)

    trie = pointer_in(container["trie_"])
    if not trie:
        return 0, ()
    size = word_in(trie["size"])
    return 0 if size & INTEGER_BIT else size, entries_below(word_of(trie["root_"]))


def in_ordered_table(table):
    def entries_below(node):
        if not node:
            return
        address = int(node)  # its children come first, and its entry after its links
        yield from entries_below(gdb.Value(current(read(address))).cast(node.type))
        is_set = template_of(table).endswith("Set")
        alignment = max(argument_of(table, index).alignof for index in range(1 if is_set else 2))
        yield entry_at(table, address + align_up(node.type.target().sizeof, alignment))
        yield from entries_below(gdb.Value(current(read(address + 8))).cast(node.type))

    return int(table["tree_"]["size_"]), entries_below(pointer_in(table["tree_"]["root_"]))


def weak_entries(container, tables):
    """The entries whose keys live. The first table that has a key decides."""
    found = {}
    for table in tables:
        entry = pointer_in(table["entries_"]["front_"])
        for _ in range(int(table["entries_"]["size_"])):
            cell = word_of(entry["cell"])
            value = 0 if entry["is_erasure"] else current(read(cell + 8))
            found.setdefault(current(read(cell)), value)
            entry = pointer_in(entry["next"])
    key_type, value_type = (argument_of(container, index).pointer() for index in range(2))
    entries = [(gdb.Value(key).cast(key_type), gdb.Value(value).cast(value_type))
               for key, value in found.items() if key and value]
    return len(entries), entries


def in_weak_map(container):
    return weak_entries(container, [container["map_"]["table_"]])


def in_versioned_map(container):
    """A Version begins with its differences from its neighbour, and then names that neighbour."""
    table_type, tables = gdb.lookup_type("tandem::detail::WeakTable"), []
    version = word_of(container["handle_"]["version_"])
    while version:
        tables.append(value_at(version, table_type))
        version = current(read(version + table_type.sizeof))
    return weak_entries(container, tables)


# Each gives the size, and the elements or the (key, value) pairs.
CONTAINERS = {
    "tandem::Array": in_array,
    "tandem::Vector": in_sequence,
    "tandem::Deque": in_sequence,
    "tandem::Queue": in_adaptor,
    "tandem::Stack": in_adaptor,
    "tandem::PriorityQueue": in_adaptor,
    "tandem::HashMap": in_hash_table,
    "tandem::HashSet": in_hash_table,
    "tandem::OrderedMap": in_ordered_table,
    "tandem::OrderedSet": in_ordered_table,
    "tandem::ConcurrentMap": in_concurrent_map,
    "tandem::WeakMap": in_weak_map,
    "tandem::VersionedMap": in_versioned_map,
}


class ContainerPrinter:
    """It reads no more elements than gdb shows."""

    def __init__(self, container):
        self.container = container
        self.name = template_of(container)

    def to_string(self):
        return f"{self.name} of length {CONTAINERS[self.name](self.container)[0]}"

    def children(self):
        items = CONTAINERS[self.name](self.container)[1]
        if self.display_hint() == "map":
            items = itertools.chain.from_iterable(items)
        return ((str(index), item) for index, item in enumerate(items))

    def display_hint(self):
        return "map" if self.name.endswith("Map") else "array"


class StringPrinter:
    def __init__(self, string):
        self.string = string

    def to_string(self):
        size = int(self.string["size_"])
        start = int(self.string.address) + self.string.type.sizeof
        if size > MAX_INLINE_STRING:
            start = elements_of(read(start))[0]
        return gdb.Value(start).cast(gdb.lookup_type("char").pointer()).lazy_string(length=size)

    def display_hint(self):
        return "string"


class FunctionPrinter:
    def __init__(self, function):
        self.function = function

    def to_string(self):
        if not self.function["operations_"]:
            return "empty tandem::Function"
        closure = word_of(self.function["closure_"])
        return f"tandem::Function of {type_name_of(closure) if closure else 'a stateless callable'}"


PRINTERS = {
    **dict.fromkeys(HANDLES, HandlePrinter),
    **dict.fromkeys(CONTAINERS, ContainerPrinter),
    "tandem::Function": FunctionPrinter,
}


class Printers(gdb.printing.PrettyPrinter):
    def __call__(self, value):
        if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        tag = gdb.types.get_basic_type(value.type).tag or ""
        if tag == "tandem::String":
            return StringPrinter(value)
        # A nested class, such as Array<T>::Element, is not the template itself.
        printer = PRINTERS.get(template_of(value)) if tag.endswith(">") else None
        return printer(value) if printer else None


class Get(gdb.Function):
    """$tandem(handle): the plain pointer in a Root, Member, Local, Pin, Weak or Soft."""

    def invoke(self, handle):
        if template_of(handle) not in HANDLES:
            raise gdb.GdbError(f"$tandem() takes one of Tandem's handles, not a {handle.type}")
        return pointer_in(handle)


# Two core files may have the same pid, and their libraries at different addresses.
gdb.events.new_objfile.connect(lambda _event: address_in_process.cache_clear())
gdb.printing.register_pretty_printer(None, Printers("tandem"), replace=True)
Get("tandem")
