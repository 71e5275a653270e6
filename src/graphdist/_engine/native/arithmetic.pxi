# Terms, powers and roots for one pair. Branch-free, so that loops over lanes vectorise.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, pow, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy

from graphdist._engine.native.layout cimport MATRIX, NUMBER, Plan, Point, Variable

cdef extern from *:
    """
    /* A call left inside a loop over lanes would keep it from vectorising. */
    #ifdef __GNUC__
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline, unused))
    #endif

    /* Fused only where written: left to the compiler, scalar and vector code could round apart. */
    #if defined(__FMA__) || defined(__aarch64__)
    #define graphdist_multiply_add(a, b, c) fma(a, b, c)
    #else
    #define graphdist_multiply_add(a, b, c) ((a) * (b) + (c))
    #endif
    """
    double multiply_add "graphdist_multiply_add"(double, double, double) noexcept nogil

    # Sums in this range have lost nothing to underflow or overflow.
    const double SAFE_LOW "1e-150"
    const double SAFE_HIGH "1e150"

    # Tags that make Cython write a function out once per norm. All are void to C, so the copies
    # have one signature.
    ctypedef struct One "void":
        pass
    ctypedef struct ThreeHalves "void":
        pass
    ctypedef struct Two "void":
        pass
    ctypedef struct Three "void":
        pass
    ctypedef struct Maximum "void":
        pass
    ctypedef struct AnyPower "void":
        pass

ctypedef fused norm_t:
    One
    ThreeHalves
    Two
    Three
    Maximum
    AnyPower


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value = 0
    memcpy(&value, &bits, 8)
    return value


cdef inline double small_to_double(uint64_t count) noexcept nogil:
    """Convert a count below 2**52. AVX2 has no instruction for it."""
    return from_bits(count | 0x4330000000000000ULL) - 4503599627370496.0


cdef inline double wide_to_double(uint64_t count) noexcept nogil:
    """Put the halves into doubles near 2**84 and 2**52, and take off both, rounding once."""
    cdef double high = from_bits(count >> 32 | 0x4530000000000000ULL) - 19342813118337666422669312.0
    return high + from_bits(count & 0xFFFFFFFFULL | 0x4330000000000000ULL)


cdef inline double log2_near_one(double value) noexcept nogil:
    """The artanh series, good to rounding between sqrt(1/2) and sqrt(2)."""
    cdef double s = (value - 1) / (value + 1), z = s * s, z2 = z * z
    # Even and odd terms apart: two short dependency chains run faster than one long one.
    cdef double even = multiply_add(z2, 1.0 / 17, 1.0 / 13)
    cdef double odd = multiply_add(z2, 1.0 / 19, 1.0 / 15)
    even = multiply_add(z2, multiply_add(z2, multiply_add(z2, even, 1.0 / 9), 1.0 / 5), 1.0)
    odd = multiply_add(z2, multiply_add(z2, multiply_add(z2, odd, 1.0 / 11), 1.0 / 7), 1.0 / 3)
    return multiply_add(z, odd, even) * (s * 2.8853900817779268)


cdef inline double exp2_near_zero(double value) noexcept nogil:
    """The Taylor series, good to rounding between -1/2 and 1/2."""
    cdef double r = value * 0.6931471805599453, z = r * r
    cdef double even = multiply_add(z, 1.0 / 479001600, 1.0 / 3628800)
    cdef double odd = multiply_add(z, 1.0 / 6227020800.0, 1.0 / 39916800)
    even = multiply_add(z, multiply_add(z, even, 1.0 / 40320), 1.0 / 720)
    odd = multiply_add(z, multiply_add(z, odd, 1.0 / 362880), 1.0 / 5040)
    even = multiply_add(z, multiply_add(z, even, 1.0 / 24), 0.5)
    odd = multiply_add(z, multiply_add(z, odd, 1.0 / 120), 1.0 / 6)
    return 1 + multiply_add(z, multiply_add(r, odd, even), r)


cdef inline double raised(double base, double exponent) noexcept nogil:
    """base ** exponent for base >= 0, and 0 for NaN. C's pow does not vectorise."""
    cdef uint64_t bits = bits_of(base)
    # The offset moves the point where the binade changes from 2 to sqrt(2).
    cdef uint64_t binade = (bits + 0x00095F619980C433ULL) >> 52
    cdef double whole = small_to_double(binade) - 1023
    cdef double fraction = log2_near_one(from_bits(bits - ((binade - 1023) << 52)))
    cdef double log_result = (whole + fraction) * exponent
    # Adding 1.5 * 2**52 rounds to an integer, and leaves it in the low bits.
    cdef double shifted = log_result + 6755399441055744.0
    cdef double rest = multiply_add(
        fraction, exponent, multiply_add(whole, exponent, 6755399441055744.0 - shifted))
    cdef double result = from_bits(bits_of(exp2_near_zero(rest)) + (bits_of(shifted) << 52))
    result = result if log_result < 1020 else INFINITY
    return result if (log_result > -1020) & (base > 0) else 0.0


cdef inline double inverse_cube_root(double value) noexcept nogil:
    """Newton's method, from a guess made on the exponent. It takes a third of `raised`'s work."""
    cdef double top = small_to_double(bits_of(value) >> 32)
    # Adding 2**52 rounds to an integer, which the shift makes the guess's top half.
    cdef double guess = from_bits(
        bits_of(multiply_add(top, -1.0 / 3, 4503599627370496.0 + 0x553EF0FF)) << 32)
    cdef double miss
    cdef int _
    for _ in range(3):  # Each step cubes the error, which starts below 4%.
        miss = multiply_add(-value * guess, guess * guess, 1.0)
        guess = multiply_add(guess * miss, multiply_add(miss, 2.0 / 9, 1.0 / 3), guess)
    return guess


cdef inline double add_term(norm_t* norm, double p, double total, double gap,
                            double scale) noexcept nogil:
    """Add the power of the term |gap| * scale to a sum."""
    cdef double term = fabs(gap) * scale
    if norm_t is One:
        return multiply_add(fabs(gap), scale, total)
    elif norm_t is ThreeHalves:
        return multiply_add(term, sqrt(term), total)
    elif norm_t is Two:
        term = gap * scale
        return multiply_add(term, term, total)
    elif norm_t is Three:
        return multiply_add(term * term, term, total)
    elif norm_t is Maximum:  # This passes over NaN, so it needs no mask.
        return term if term > total else total
    else:
        return total + raised(term, p)


cdef inline double add_power(norm_t* norm, double total, double power) noexcept nogil:
    if norm_t is Maximum:
        return power if power > total else total
    else:
        return total + power


cdef inline double band_power(norm_t* norm, double count, double unit) noexcept nogil:
    cdef double power = count * unit
    if norm_t is Maximum:
        # The amounts in one of its bands are all equal.
        unit = INFINITY if unit == DBL_MAX else unit
        return power if power < unit else unit
    else:
        return power


cdef inline double add_count(norm_t* norm, double total, double count, double unit) noexcept nogil:
    if norm_t is Maximum:
        return add_power(norm, total, band_power(norm, count, unit))
    else:
        return multiply_add(count, unit, total)


cdef inline double either(bint condition, double if_true, double if_false) noexcept nogil:
    """Choose by a mask, where a branch would be mispredicted or keep a loop from vectorising."""
    cdef uint64_t mask = -<uint64_t>condition
    return from_bits((bits_of(if_true) & mask) | (bits_of(if_false) & ~mask))


cdef inline double root(norm_t* norm, double inverse_p, double total) noexcept nogil:
    cdef double inverse
    if norm_t is One or norm_t is Maximum:
        return total
    elif norm_t is Two:
        return sqrt(total)
    elif norm_t is ThreeHalves:
        return either(total < INFINITY, total * inverse_cube_root(total), total)
    elif norm_t is Three:
        inverse = inverse_cube_root(total)
        return either(total < INFINITY, total * inverse * inverse, total)
    else:
        return either(total < INFINITY, raised(total, inverse_p), total)


cdef inline double capped(double gap, double cap) noexcept nogil:
    """The size of a gap, up to its cap. NaN stays NaN."""
    gap = fabs(gap)
    return cap if cap < gap else gap


cdef inline double add_if_included(norm_t* norm, double p, double total, double gap,
                                   double scale) noexcept nogil:
    """Add nothing for the NaN of an excluded side, which the discrete part pays for."""
    cdef double more = add_term(norm, p, total, gap, scale)
    return more if more > total else total  # One instruction, where a mask takes two.


cdef inline double filled(const Variable* variable, double value) noexcept nogil:
    """An unknown number stands at the typical value. An excluded one stays NaN."""
    return either(value == value, value, variable.typical)


cdef inline bint is_outside(const Variable* variable, double value) noexcept nogil:
    return (value < variable.low) | (value > variable.high)


cdef inline double add_growth(norm_t* norm, double p, double total, const Variable* variable,
                              double u, double v) noexcept nogil:
    """Where one side is excluded and the other far out, add what the penalty has not paid."""
    cdef double lone = v if u != u else (u if v != v else NAN)
    cdef double power = add_term(norm, p, 0.0, lone - variable.centre, variable.scale)
    if norm_t is not Maximum:
        power -= add_term(norm, p, 0.0, variable.penalty, 1.0)
    cdef double more = add_power(norm, total, power)
    return more if is_outside(variable, lone) & (more > total) else total


cdef inline int32_t matrix_index(double code, int64_t levels) noexcept nogil:
    cdef double unseen = levels
    code = fabs(code)  # Native code may write anything, and this indexes memory.
    return <int32_t>(code if code < unseen else (unseen if code == code else unseen + 1))


cdef inline double matrix_entry(const double* matrices, const Variable* variable, double u,
                                double v) noexcept nogil:
    cdef Py_ssize_t row = matrix_index(u, variable.levels)
    cdef Py_ssize_t entry = row * (variable.levels + 2) + matrix_index(v, variable.levels)
    # All unseen levels share a row, so equal ones must be told apart here.
    return 0.0 if u == v else matrices[variable.matrix_start + entry]


cdef inline double norm_of_two(double p, double a, double b) noexcept nogil:
    cdef double larger = max(a, b), smaller = min(a, b)
    if p == INFINITY:
        return larger
    return larger * pow(1 + pow(smaller / larger, p), 1 / p)


cdef double term_of(const Plan* plan, const Variable* variable, Point x, Point y) noexcept nogil:
    """One variable's term, or NaN if it is finite but beyond a double."""
    cdef double u = x.data[variable.column * x.step]
    cdef double v = y.data[variable.column * y.step]
    cdef double lone = u if u == u else v
    cdef double term
    if u == v or (u != u and v != v):
        return 0
    if u == u and v == v:
        if variable.kind == MATRIX:
            return matrix_entry(plan.matrix_terms, variable, u, v)
        term = variable.scale * (capped(u - v, variable.cap) if variable.kind == NUMBER else 1.0)
    elif variable.lift > 0:
        if variable.kind != NUMBER:
            return variable.lift
        term = variable.scale * capped(lone - variable.typical, variable.cap)
        term = norm_of_two(plan.p, term, variable.lift)
    elif variable.grows and is_outside(variable, lone):
        term = max(variable.penalty, variable.scale * fabs(lone - variable.centre))
    else:
        return variable.penalty
    # Points that differ stay apart, even where the product underflows.
    return max(term, from_bits(1)) if term <= DBL_MAX else NAN


cdef double careful_distance(const Plan* plan, Point x, Point y) noexcept nogil:
    """The distance, with terms divided by the largest. NaN if it is finite but beyond a double."""
    cdef double largest = 0, total = 0, term
    cdef Py_ssize_t v
    for v in range(plan.variable_count):
        term = term_of(plan, &plan.variables[v], x, y)
        if term == INFINITY:
            return term
        if term > largest or term != term:
            largest = term
    if not largest > 0 or plan.p == INFINITY:
        return largest
    for v in range(plan.variable_count):
        term = term_of(plan, &plan.variables[v], x, y)
        if term > 0:
            total += pow(term / largest, plan.p)
    total = largest * pow(total, 1 / plan.p)
    return total if total <= DBL_MAX else NAN


cdef inline bint is_safe(double total) noexcept nogil:
    return (total >= SAFE_LOW) & (total <= SAFE_HIGH)


cdef inline double distance_from(norm_t* norm, const Plan* plan, double total, Point x,
                                 Point y) noexcept nogil:
    return root(norm, 1 / plan.p, total) if is_safe(total) else careful_distance(plan, x, y)
