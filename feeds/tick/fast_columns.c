#include "feeds/tick/fast_columns.h"

#include "feeds/tick/fast_path.h"

#ifdef TR_AVX2

#define AVX2 static TR_AVX2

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

/* The steps of tr_fast_number. Returns a bit for each number that it declined. */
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

AVX2 uint64_t read_fours(const tr_cell *cells, size_t stride, size_t count, tr_value *out)
{
    uint64_t declined = 0;
    for (size_t row = 0; row < count; row += 4, cells += 4 * stride, out += 4) {
        const tr_cell *a = cells, *b = a + stride, *c = b + stride, *d = c + stride;
        __v4du texts = {tr_load(a->text), tr_load(b->text), tr_load(c->text), tr_load(d->text)};
        __v4du lengths = {a->length, b->length, c->length, d->length};
        __m256i values;
        declined |= (uint64_t)read_four((__m256i)texts, (__m256i)lengths, &values) << row;
        memcpy(out, &values, sizeof values);
    }
    return declined;
}
#endif

uint64_t tr_fast_numbers(tr_cell_column cells, size_t count, tr_value *out)
{
    uint64_t declined = 0;
    size_t row = 0;
#ifdef TR_AVX2
    if (tr_has_avx2()) {
        row = count / 4 * 4;
        declined = read_fours(cells.first, cells.stride, row, out);
    }
#endif
    for (; row < count; row++)
        declined |= (uint64_t)!tr_fast_number(tr_cell_at(cells, row), &out[row]) << row;
    return declined;
}

#ifdef TR_AVX2
enum { TIME_BYTES = 40, UNUSED = -1 };

/* A time matches where none of its bytes, less the model's by xor, is above its limit. */
typedef struct {
    unsigned char model[TIME_BYTES + 8];
    unsigned char limits[TIME_BYTES + 8];
    signed char order[16]; /* four digits of seconds, then nine of their fraction */
} time_pattern;

static void make_pattern(tr_cell first, const tr_time_digits *digits, time_pattern *pattern)
{
    memcpy(pattern->model, first.text, sizeof pattern->model);
    memset(pattern->limits, 0xff, sizeof pattern->limits);
    memset(pattern->limits, 0, first.length);
    memset(pattern->order, UNUSED, sizeof pattern->order);
    for (size_t i = 0; i < 4 + digits->fraction_digits; i++) {
        size_t place = i < 4 ? i + (digits->is_clock && i >= 2) : digits->fraction_at + i - 4;
        pattern->order[i] = (signed char)place;
        pattern->model[digits->at + place] = '0';
        pattern->limits[digits->at + place] = digits->is_clock && (i == 0 || i == 2) ? 5 : 9;
    }
}

AVX2 inline int64_t join_time(const char *text, __m128i order, __m128i weights)
{
    __m128i digits =
        _mm_shuffle_epi8(_mm_loadu_si128((const void *)text) ^ _mm_set1_epi8('0'), order);
    __m128i pairs = _mm_maddubs_epi16(
        digits, _mm_setr_epi8(10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 1, 0, 0, 0));
    __m128i fours = _mm_madd_epi16(pairs, weights);
    __m128i halves = _mm_mul_epu32(fours, _mm_set_epi64x(10, 1000000000)) +
                     _mm_mul_epu32(_mm_srli_epi64(fours, 32), _mm_set_epi64x(1, 100000));
    return halves[0] + halves[1];
}

AVX2 uint64_t read_near_times(const tr_cell *cells, size_t stride, size_t count,
                              const tr_time_digits *digits, int64_t *out)
{
    time_pattern pattern;
    make_pattern(*cells, digits, &pattern);
    const size_t at = digits->at, length = cells->length;
    const __m256i model = _mm256_loadu_si256((const void *)pattern.model);
    const __m256i limits = _mm256_loadu_si256((const void *)pattern.limits);
    const __m128i order = _mm_loadu_si128((const void *)pattern.order);
    const __m128i weights = _mm_setr_epi16(digits->is_clock ? 60 : 100, 1, 100, 1, 100, 1, 1, 0);
    const uint64_t end_model = tr_load((const char *)pattern.model + 32);
    const uint64_t end_limits = tr_load((const char *)pattern.limits + 32);
    const uint64_t base_ns = (uint64_t)(out[0] - join_time(cells->text + at, order, weights));
    uint64_t declined = 0;
    for (size_t row = 1; row < count; row++) {
        tr_cell cell = cells[row * stride];
        __m256i excess =
            _mm256_subs_epu8(_mm256_loadu_si256((const void *)cell.text) ^ model, limits);
        if (cell.length == length && _mm256_testz_si256(excess, excess) &&
            !((tr_load(cell.text + 32) ^ end_model) & ~end_limits))
            out[row] = (int64_t)(base_ns + (uint64_t)join_time(cell.text + at, order, weights));
        else
            declined |= 1ULL << row;
    }
    return declined;
}
#endif

uint64_t tr_fast_near_times(tr_cell_column cells, size_t count, const tr_time_digits *digits,
                            int64_t *out)
{
#ifdef TR_AVX2
    if (tr_has_avx2() && cells.first->length <= TIME_BYTES &&
        digits->at + digits->fraction_at + digits->fraction_digits <= sizeof(__m256i))
        return read_near_times(cells.first, cells.stride, count, digits, out);
#else
    (void)cells, (void)digits, (void)out;
#endif
    return tr_first_bits(count) & ~1ULL;
}
