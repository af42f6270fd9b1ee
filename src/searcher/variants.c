/* The searcher's variants, best first. */
#include "core/integers.h"
#include "searcher/problem.h"

extern const searcher_variant searcher_cuda, searcher_avx512, searcher_avx2, searcher_portable,
    searcher_reference;

static const variant_traits *const variants[] = {
    &searcher_cuda.traits,
#ifdef __x86_64__
    &searcher_avx512.traits,   &searcher_avx2.traits,
#endif
    &searcher_portable.traits, &searcher_reference.traits,
};

const variant_table searcher_variants = {"searcher", variants, COUNT_OF(variants)};
