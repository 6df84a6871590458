#pragma once

// All of Tandem's core API. docs/api.md is its reference.

// IWYU pragma: begin_exports
#include "tandem/array.h"
#include "tandem/executor.h"
#include "tandem/external.h"
#include "tandem/heap.h"
#include "tandem/identity_hash.h"
#include "tandem/local.h"
#include "tandem/make.h"
#include "tandem/member.h"
#include "tandem/pin.h"
#include "tandem/root.h"
#include "tandem/scope.h"
#include "tandem/tagged_member.h"
#include "tandem/visitor.h"
#include "tandem/weak.h"
// IWYU pragma: end_exports
