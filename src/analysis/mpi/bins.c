/* Even bins of time that start with the job. */
#include <math.h>

#include "analysis/mpi/ledger.h"

static size_t bin_at(double time_s, size_t count, double bin_s)
{
    double bin = time_s / bin_s;

    return bin >= (double)count ? count - 1 : bin > 0 ? (size_t)bin : 0;
}

static double overlap_s(size_t bin, double bin_s, double start_s, double end_s)
{
    double from_s = (double)bin * bin_s, to_s = from_s + bin_s;

    from_s = start_s > from_s ? start_s : from_s;
    to_s = end_s < to_s ? end_s : to_s;
    return to_s > from_s ? to_s - from_s : 0;
}

void bins_add(double *bins, size_t count, double bin_s, double start_s, double end_s, double rate)
{
    for (size_t bin = bin_at(start_s, count, bin_s); bin < count && (double)bin * bin_s < end_s;
         bin++)
        bins[bin] += rate * overlap_s(bin, bin_s, start_s, end_s);
}

double bins_between(const double *bins, size_t count, double bin_s, double start_s, double end_s)
{
    double sum = 0;

    for (size_t bin = bin_at(start_s, count, bin_s); bin < count && (double)bin * bin_s < end_s;
         bin++)
        sum += bins[bin] * overlap_s(bin, bin_s, start_s, end_s) / bin_s;
    return sum;
}

double heat_between(const struct mpi_summary *summary, const struct mpi_rank *rank, double start_s,
                    double end_s)
{
    double bin_s = summary->heat_bin_s, sum_s = 0;

    start_s = fmax(start_s, rank->start_s);
    end_s = fmin(end_s, rank->end_s);
    for (size_t bin = bin_at(start_s, summary->heat_bins, bin_s);
         bin < summary->heat_bins && (double)bin * bin_s < end_s; bin++) {
        /* A rank's first and last bins have all their heat in the part that it lived through. */
        double lived_s = overlap_s(bin, bin_s, rank->start_s, rank->end_s);
        if (lived_s > 0)
            sum_s += rank->heat[bin] * bin_s * overlap_s(bin, bin_s, start_s, end_s) / lived_s;
    }
    return sum_s;
}
