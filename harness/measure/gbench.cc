/* The project's one C++ file. */
#include "harness/measure/gbench.h"

#include <benchmark/benchmark.h>

#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace
{

/* Hands each repetition to its case, and prints nothing: Debian's build would warn that it is a debug one,
 * which does not touch the code being timed. */
class Collector : public benchmark::BenchmarkReporter
{
    std::map<std::string, const gbench_case *> cases;

  public:
    void add(const gbench_case *timed)
    {
        cases[timed->name] = timed;
    }

    bool ReportContext(const Context & /*context*/) override
    {
        return true;
    }

    void ReportRuns(const std::vector<Run> &runs) override
    {
        for (const Run &run : runs) {
            const gbench_case *timed = cases.at(run.run_name.function_name);
            if (run.run_type == Run::RT_Iteration)
                timed->sample(timed->user, run.real_accumulated_time / static_cast<double>(run.iterations));
        }
    }
};

void time_case(benchmark::State &state, const gbench_case *timed)
{
    timed->before(timed->user);
    while (state.KeepRunningBatch(state.max_iterations))
        timed->run(timed->user, static_cast<uint64_t>(state.max_iterations));
    timed->after(timed->user);
}

} // namespace

ridge_status gbench_configure(size_t repetitions, double seconds, char *const *flags, size_t n_flags,
                              ridge_error *err)
try {
    /* The library keeps a pointer to the program's name. */
    static std::vector<std::string> words;
    words = {"ridge", "--benchmark_min_time=" + std::to_string(seconds),
             "--benchmark_enable_random_interleaving=true",
             "--benchmark_repetitions=" + std::to_string(repetitions)};
    words.insert(words.end(), flags, flags + n_flags);
    std::vector<char *> argv;
    argv.reserve(words.size());
    for (std::string &word : words)
        argv.push_back(word.data());
    int argc = static_cast<int>(argv.size());
    /* For a bad value the library prints its usage and exits with 0, unless that throws. */
    benchmark::Initialize(&argc, argv.data(), [] { throw std::invalid_argument("a bad value"); });
    if (argc > 1)
        return ridge_fail(err, RIDGE_INVALID, "Google Benchmark does not take %s", argv[1]);
    return RIDGE_OK;
} catch (const std::exception &failure) {
    return ridge_fail(err, RIDGE_INVALID, "the --benchmark_ options have %s", failure.what());
}

ridge_status gbench_run(const gbench_case *cases, size_t count, ridge_error *err)
try {
    Collector collector;
    std::ostringstream complaints;
    collector.SetOutputStream(&complaints);
    collector.SetErrorStream(&complaints);
    for (const gbench_case *timed = cases; timed < cases + count; timed++) {
        collector.add(timed);
        benchmark::RegisterBenchmark(timed->name, time_case, timed)->UseRealTime();
    }
    benchmark::RunSpecifiedBenchmarks(&collector);
    benchmark::ClearRegisteredBenchmarks();
    return RIDGE_OK;
} catch (const std::exception &failure) {
    return ridge_fail(err, RIDGE_SYSTEM, "Google Benchmark failed: %s", failure.what());
}
