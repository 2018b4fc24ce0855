#include "feeds/file/number_column.h"

#include "feeds/file/quick.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 static __attribute__((target("avx2")))

/* Within each number, spreads bytes of ones to all the bytes before them. */
AVX2 inline __m256i spread_back(__m256i bytes)
{
    bytes |= _mm256_srli_epi64(bytes, 8);
    bytes |= _mm256_srli_epi64(bytes, 16);
    return bytes | _mm256_srli_epi64(bytes, 32);
}

/* Within each number, `each` times the count of its bytes of ones. */
AVX2 inline __m256i count_bytes(__m256i bytes, char each)
{
    return _mm256_sad_epu8(bytes & _mm256_set1_epi8(each), _mm256_setzero_si256());
}

AVX2 inline __m256i join_digits(__m256i digits)
{
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)) + _mm256_srli_epi64(fours, 32);
}

/* The steps of tr_quick_number. Returns a bit for each number that it declined. */
AVX2 inline unsigned read_four(__m256i texts, __m256i lengths, __m256i *values)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i spare_bits = _mm256_set1_epi64x(64) - _mm256_slli_epi64(lengths, 3);
    __m256i words = _mm256_sllv_epi64(texts ^ _mm256_set1_epi8('0'), spare_bits);
    __m256i points = _mm256_cmpeq_epi8(words, _mm256_set1_epi8('.' ^ '0'));
    __m256i through_point = spread_back(points);
    __m256i digits = _mm256_blendv_epi8(words, _mm256_slli_epi64(words, 8), through_point);
    __m256i fraction = ~(through_point | _mm256_cmpeq_epi64(points, zero));
    __m256i significant = spread_back(~_mm256_cmpeq_epi8(digits, zero));
    __m256i kept = _mm256_sllv_epi64(digits, count_bytes(fraction & ~significant, 8));
    *values = _mm256_set1_epi64x((long long)TR_DECIMAL_TAG) |
              _mm256_slli_epi64(count_bytes(fraction & significant, 1), 47) | join_digits(kept);
    __m256i are_digits = _mm256_cmpeq_epi64(_mm256_subs_epu8(digits, _mm256_set1_epi8(9)), zero);
    __m256i wrong = ~are_digits | points | spare_bits | _mm256_cmpeq_epi64(lengths, zero);
    return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(wrong));
}

AVX2 uint64_t read_fours(const tr_cell *cells, size_t stride, size_t count, tr_value *out,
                         size_t out_stride)
{
    uint64_t declined = 0;
    for (size_t row = 0; row < count; row += 4, cells += 4 * stride, out += 4 * out_stride) {
        const tr_cell *a = cells, *b = a + stride, *c = b + stride, *d = c + stride;
        __v4du texts = {tr_load(a->text), tr_load(b->text), tr_load(c->text), tr_load(d->text)};
        __v4du lengths = {a->length, b->length, c->length, d->length};
        __m256i values;
        declined |= (uint64_t)read_four((__m256i)texts, (__m256i)lengths, &values) << row;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            out[i * out_stride] = (tr_value)values[i];
    }
    return declined;
}
#endif

uint64_t tr_quick_numbers(const tr_cell *cells, size_t stride, size_t count, tr_value *out,
                          size_t out_stride)
{
    uint64_t declined = 0;
    size_t row = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        row = count / 4 * 4;
        declined = read_fours(cells, stride, row, out, out_stride);
    }
#endif
    for (; row < count; row++)
        declined |= (uint64_t)!tr_quick_number(cells[row * stride], &out[row * out_stride]) << row;
    return declined;
}
