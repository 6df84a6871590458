// A tree-walking interpreter that runs a whole program in one Scope. It makes more garbage than the
// heap holds, so it calls safepoint(), and keeps in Locals what it needs afterwards.

#include <tandem/tandem.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

// The language has one function, of one argument. `branch` is `a ? b : c`.
enum class Operation { constant, argument, add, less, branch, recurse };

struct Expression {
  Operation operation;
  tandem::Member<Expression> a{}, b{}, c{};
  std::int64_t constant = 0;
  void visit(tandem::Visitor& v) const { v(a, b, c); }
};

// Every value is boxed, as in a dynamic language.
struct Value {
  std::int64_t number;
};

struct Frame {
  tandem::Member<Expression> body;
  tandem::Member<Value> argument;
  void visit(tandem::Visitor& v) const { v(body, argument); }
};

// Any call of this may end every plain pointer. Its result is good until the next.
Value* evaluate(const tandem::Local<Expression>& expression, const tandem::Local<Frame>& frame) {
  switch (expression->operation) {
    case Operation::constant: return tandem::make<Value>(expression->constant);
    case Operation::argument: return frame->argument.get();
    case Operation::add:
    case Operation::less: {
      const tandem::Local left = evaluate(expression->a.get(), frame);  // outlives the next call
      const Value* right = evaluate(expression->b.get(), frame);
      if (expression->operation == Operation::add) {
        return tandem::make<Value>(left->number + right->number);
      }
      return tandem::make<Value>(left->number < right->number ? 1 : 0);
    }
    case Operation::branch: {
      const bool holds = evaluate(expression->a.get(), frame)->number != 0;
      return evaluate(holds ? expression->b.get() : expression->c.get(), frame);
    }
    case Operation::recurse: break;
  }
  // Not in make()'s arguments, where `frame->body` might be read first, and end during the call.
  Value* argument = evaluate(expression->a.get(), frame);
  const tandem::Local callee = tandem::make<Frame>(frame->body.get(), argument);
  tandem::safepoint();
  return evaluate(callee->body.get(), callee);
}

Expression* node(Operation operation, Expression* a = nullptr, Expression* b = nullptr,
                 Expression* c = nullptr) {
  return tandem::make<Expression>(operation, a, b, c);
}

Expression* literal(std::int64_t number) {
  Expression* expression = node(Operation::constant);
  expression->constant = number;
  return expression;
}

// f(n) = n < 2 ? n : f(n - 1) + f(n - 2). Nothing here calls safepoint(), so plain pointers do.
Expression* fibonacci() {
  using enum Operation;
  Expression* n = node(argument);
  return node(branch, node(less, n, literal(2)), n,
              node(add, node(recurse, node(add, n, literal(-1))),
                   node(recurse, node(add, n, literal(-2)))));
}

}  // namespace

int main() {
  // The program's one thread can afford to wait for as long as a cycle takes.
  const tandem::Heap heap(
      {.max_heap_bytes = 16 << 20, .max_admission_wait = std::chrono::seconds(10)});
  const tandem::Scope scope;
  const tandem::Local frame = tandem::make<Frame>(fibonacci(), tandem::make<Value>(27));
  const std::int64_t result = evaluate(frame->body.get(), frame)->number;
  std::printf("fibonacci(27) = %ld, after %lu cycles\n", result, heap.stats().cycles);
  return result == 196'418 ? 0 : 1;
}
