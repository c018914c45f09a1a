// Element types, and single values of them.
#ifndef KILN_IR_TYPES_H
#define KILN_IR_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#include "ir/support/text.h"

typedef enum TypeClass {
  CLASS_BOOL,
  CLASS_SIGNED,
  CLASS_UNSIGNED,
  CLASS_FLOAT,
  CLASS_COMPLEX
} TypeClass;

// X(ID, name, NumPy's name, C spelling, class, bytes, bits of precision, bits of exponent)
#define DTYPES(X)                                                                                  \
  X(BOOL, "bool", "bool", "bool", CLASS_BOOL, 1, 1, 0)                                             \
  X(I8, "i8", "int8", "int8_t", CLASS_SIGNED, 1, 7, 0)                                             \
  X(I16, "i16", "int16", "int16_t", CLASS_SIGNED, 2, 15, 0)                                        \
  X(I32, "i32", "int32", "int32_t", CLASS_SIGNED, 4, 31, 0)                                        \
  X(I64, "i64", "int64", "int64_t", CLASS_SIGNED, 8, 63, 0)                                        \
  X(U8, "u8", "uint8", "uint8_t", CLASS_UNSIGNED, 1, 8, 0)                                         \
  X(U16, "u16", "uint16", "uint16_t", CLASS_UNSIGNED, 2, 16, 0)                                    \
  X(U32, "u32", "uint32", "uint32_t", CLASS_UNSIGNED, 4, 32, 0)                                    \
  X(U64, "u64", "uint64", "uint64_t", CLASS_UNSIGNED, 8, 64, 0)                                    \
  X(F16, "f16", "float16", "kiln_f16", CLASS_FLOAT, 2, 11, 5)                                      \
  X(BF16, "bf16", "bfloat16", "kiln_bf16", CLASS_FLOAT, 2, 8, 8)                                   \
  X(F32, "f32", "float32", "float", CLASS_FLOAT, 4, 24, 8)                                         \
  X(F64, "f64", "float64", "double", CLASS_FLOAT, 8, 53, 11)                                       \
  X(F8E4M3, "f8e4m3", "float8_e4m3fn", "uint8_t", CLASS_FLOAT, 1, 4, 4)                            \
  X(F8E5M2, "f8e5m2", "float8_e5m2", "uint8_t", CLASS_FLOAT, 1, 3, 5)

typedef enum DType {
#define X(id, ...) TYPE_##id,
  DTYPES(X)
#undef X
  // Types of descriptions, interfaces and files only. No IR and no Scalar has them.
  TYPE_COMPLEX64,
  TYPE_COMPLEX128,
  TYPE_COUNT_WITH_COMPLEX
} DType;

#define TYPE_COUNT TYPE_COMPLEX64 // of the others

typedef struct TypeInfo {
  const char *name, *numpy_name, *c_name;
  TypeClass type_class;
  int bytes, precision, exponent_bits;
} TypeInfo;

const TypeInfo *type_info(DType type);
const char *type_name(DType type);
int type_bytes(DType type);
bool type_is_float(DType type);
bool type_is_integer(DType type);     // bool is not one
bool type_is_signed(DType type);      // of integers only
bool type_is_short_float(DType type); // of 8 or 16 bits: stored and cast, but never computed in
bool type_is_complex(DType type);

DType type_part(DType type);    // of a complex type's two numbers; any other type is its own
DType type_complex(DType type); // what arithmetic with an imaginary literal makes of it

// Reads either spelling of a type's name. Only the second knows the complex types.
bool type_from_name(const char *name, DType *type);
bool any_type_from_name(const char *name, DType *type);
DType type_integer(TypeClass type_class, int bytes);

// Whether `wide` has every value of `narrow`.
bool type_holds(DType wide, DType narrow);

// Floats keep their stored bits, so NaN payloads survive. Signed integers are sign-extended.
typedef struct Scalar {
  DType type;
  uint64_t bits;
} Scalar;

Scalar scalar_from_bits(DType type, uint64_t bits);  // drops the bits that do not fit
Scalar scalar_from_int(DType type, int64_t value);   // as a cast from i64
Scalar scalar_from_double(DType type, double value); // as a cast from f64
Scalar scalar_lowest(DType type);                    // minus infinity for the floats that have it
Scalar scalar_highest(DType type);
double scalar_to_double(Scalar value);

// Rounds once to nearest even; float to integer truncates, saturates and takes NaN to 0.
Scalar scalar_cast(Scalar value, DType type);

Scalar scalar_load(DType type, const void *address);
void scalar_store(Scalar value, void *address);

// The shortest text that `scalar_parse` reads back to the same bits.
void scalar_print(Scalar value, Text *out);
bool scalar_parse(DType type, const char *text, Scalar *value);

#endif
