# cmake -DROOT=... -DPROGRAM=... -DSCRATCH=... -P containers_test.cmake
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

debug(${PROGRAM} "source ${ROOT}/mutator_api/gdb/tandem_gdb.py
break stop_here
run
up
print -elements 20 -- shelves
print *$tandem(shelves.versioned)
print $tandem(shelves.key)
print $tandem(shelves.value)
python
expressions, evaluate = [], gdb.parse_and_eval
gdb.parse_and_eval = lambda text: expressions.append(text) or evaluate(text)
def items(name):
    children = gdb.default_visualizer(gdb.parse_and_eval('shelves.' + name)).children()
    return [int(child) for _, child in children]
def pairs(name):
    return sorted(zip(items(name)[::2], items(name)[1::2]))
print('every element:', items('many') == list(range(3000)),
      items('deque') == list(range(2999, -1, -1)),
      pairs('squares') == [(key, key * key) for key in range(1, 3000, 2)],
      pairs('concurrent') == [(key, -key) for key in range(1, 3000, 2)])
print('gdb parsed few expressions, which are slow:', len(expressions) < 100)
end
")

# CMake's lists do not bear square brackets.
string(REGEX REPLACE "[][]" "|" output "${output}")
string(REGEX MATCH "= \\(int \\*\\) (0x[0-9a-f]+)\n.4 = \\(long \\*\\) (0x[0-9a-f]+)" _ "${output}")
set(weak_entry "of length 1 = {[|]${CMAKE_MATCH_1}[|] = ${CMAKE_MATCH_2}}")
set(pointer "\\([^)]+\\) 0x[0-9a-f]+")
expect("none = tandem::Vector of length 0, few = tandem::Vector of length 3 = {1, 2, 3}"
       "many = tandem::Vector of length 3000 = {0, 1, [0-9, ]+19[.][.][.]}"
       "boxes = tandem::Vector of length 1 = {{value = 4}}"
       "deque = tandem::Deque of length 3000 = {2999, 2998, "
       "queue = tandem::Queue of length 2 = {9, 7}"
       "stack = tandem::Stack of length 3 = {5, 9, 7}"
       "ranked = tandem::PriorityQueue of length 3 = {9, "
       "no_keys = tandem::HashMap of length 0, squares = tandem::HashMap of length 1500 = {"
       "by_name = tandem::HashMap of length 1 = {[|]${pointer} \"ada\"[|] = {value = 36}}"
       "set = tandem::HashSet of length 1 = {${pointer}}"
       "ordered = tandem::OrderedMap of length 2 = {[|]97 'a'[|] = 1.5, [|]98 'b'[|] = 2.5}"
       "ordered_set = tandem::OrderedSet of length 3 = {5, 7, 9}"
       "unused = tandem::ConcurrentMap of length 0, concurrent = [^ ]+ of length 1500 = {"
       "weak = tandem::WeakMap ${weak_entry}"
       "= tandem::VersionedMap ${weak_entry}"
       "text = ${pointer} \"a.nb\", long_text = ${pointer} \"long"
       "function = tandem::Function of .*lambda.*, no_function = empty tandem::Function"
       "every element: True True True True"
       "which are slow: True")
