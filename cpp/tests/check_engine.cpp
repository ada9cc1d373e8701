// Checks that need no Python, so that they can run under ThreadSanitizer and on emulated CPUs.
#include <cstdio>
#include <thread>

#include "base/float_mode.hpp"
#include "model/passes/predict.hpp"
#include "train/network_objective.hpp"
#include "train/trainer.hpp"

namespace {

using namespace mlpcore;

std::atomic<int> passed{0}, failed{0};

void check(bool holds, const std::string& claim) {
    ++(holds ? passed : failed);
    if (!holds) std::printf("FAILED: %s\n", claim.c_str());
}

template <class T>
Rows view(const std::vector<T>& values, Index columns) {
    Rows rows;
    rows.rows = static_cast<Index>(values.size()) / columns;
    rows.columns = columns;
    rows.data = reinterpret_cast<const char*>(values.data());
    rows.native_size = rows.column_stride = sizeof(T);
    rows.row_stride = columns * rows.native_size;
    return rows;
}

// A network with one hidden layer, and random rows whose targets are one-hot. A ReLU network's
// inputs are half zeros, as its hidden values are.
template <class T>
struct Case {
    Case(const std::vector<Index>& sizes, Index rows, const std::string& output = "identity",
         const std::string& hidden = "tanh") {
        const auto layout = std::make_shared<const Layout<T>>(
            sizes[0],
            std::vector<StageSpec>{{"dense", {0}, {sizes[1]}, hidden},
                                   {"dense", {1}, {sizes[2]}, output}},
            1);
        network = {layout, layout->initial_parameters(1, 0)};
        Generator generator(2, 0);
        for (Index i = 0; i < rows * sizes[0]; ++i) {
            const double value = generator.symmetric();
            inputs.push_back(static_cast<T>(hidden == "relu" ? std::max(value, 0.0) : value));
        }
        for (Index i = 0; i < rows * sizes[2]; ++i) {
            targets.push_back(i % sizes[2] == i / sizes[2] % sizes[2]);
        }
        examples = {view(inputs, sizes[0]), view(targets, sizes[2])};
    }

    auto objective(Team& team, const std::string& loss = "squared", Passes passes = {}) const {
        auto made = std::make_unique<NetworkObjective<T>>(network.layout, passes, team);
        made->use(examples, Criterion<T>{&find(kernels<T>().losses, loss), T{0.3f}, 0, 1});
        return made;
    }

    Network<T> network;
    std::vector<T> inputs, targets;
    Examples examples;
};

template <class T>
void check_forward(const std::vector<Index>& sizes, Index rows,
                   const std::string& hidden = "tanh") {
    const Case<T> problem(sizes, rows, "identity", hidden);
    Buffer<T> outputs(rows * sizes[2]);
    T* const to = outputs.data();
    Team team(2, true);
    predict(problem.network, problem.examples.inputs, &to, 1, false, team);
    double worst = 0;
    for (Index row = 0; row < rows; ++row) {
        const T* input = problem.inputs.data() + row * sizes[0];
        std::vector<double> y(input, input + sizes[0]);
        for (const Layer<T>& layer : problem.network.layout->layers) {
            y.push_back(1);
            std::vector<double> v(static_cast<std::size_t>(layer.outputs));
            const T* weight = problem.network.parameters.data() + layer.offset;
            for (const double value : y) {
                for (double& sum : v) sum += value * *weight++;
            }
            for (double& sum : v) {
                if (layer.input_unit == 0)
                    sum = hidden == "relu" ? std::max(sum, 0.0) : std::tanh(sum);
            }
            y = v;
        }
        const T* got = to + row * sizes[2];
        for (const double wanted : y) {
            const double error = std::abs(*got++ - wanted);
            if (!(error <= worst)) worst = error;
        }
    }
    check(worst < 50 * std::numeric_limits<T>::epsilon(), "the forward pass matches plain loops");
}

// Along one random line, which involves every parameter at the cost of two evaluations.
template <class T>
void check_gradient(const std::vector<Index>& sizes, Index rows, const std::string& output,
                    const std::string& loss, const std::string& hidden = "tanh") {
    const Case<T> problem(sizes, rows, output, hidden);
    Team team(2, true);
    const auto held = problem.objective(team, loss);
    auto& objective = *held;
    const Index size = objective.size();
    const T* weights = problem.network.parameters.data();
    const Buffer<T> line = problem.network.layout->initial_parameters(3, 0);
    Buffer<T> gradient(size), moved(size);
    objective.evaluate(weights, gradient.data());
    const auto at = [&](T step) {
        kernels<T>().combine(moved.data(), 1, weights, step, line.data(), size);
        return objective.evaluate(moved.data(), nullptr);
    };
    const bool single = sizeof(T) == 4;
    const auto h = static_cast<T>(single ? 2e-3 : 1e-6);
    const double slope = kernels<T>().dot(gradient.data(), line.data(), size);
    const double error = std::abs((at(h) - at(-h)) / (2 * h) - slope);
    check(error < (single ? 1e-2 : 1e-7) * (1 + std::abs(slope)),
          "the gradient of " + loss + " on " + output);
}

template <class T>
std::vector<T> trained(const Case<T>& problem, const Method& method, int threads) {
    Team team(threads, true);
    const auto held = problem.objective(team, "squared", {false, true, 0.1});
    auto& objective = *held;
    Trainer<T> trainer(objective, nullptr, problem.network.parameters.data(), method, {}, team);
    trainer.start(true);
    trainer.advance({2, 1e9, -1, -1, 99});
    check(trainer.best_loss() < trainer.records()[0].loss,
          method.direction.name + " lowers the loss");
    return {trainer.weights().data(), trainer.weights().data() + objective.size()};
}

template <class T>
void check_threads() {
    const Settings fixed{
        "fixed", {{"schedule", 0}, {"warmup", 0}, {"horizon", 0}}, {0.01, 0.01, 0.01, 0.01}};
    const Method methods[] = {
        {{"cg", {{"restart", 0}}, {}}, {"parabolic", {{"rate", 1}}, {}}},
        {{"lm", {{"damping", 0.01}}, {}}, fixed, 0, 0, true},
        {{"rprop",
          {{"initial", 1}, {"increase", 1.2}, {"decrease", 0.5}, {"smallest", 0}, {"largest", 1}},
          {}},
         fixed},
        {{"adam", {{"beta1", 0.9}, {"beta2", 0.99}, {"epsilon", 1e-8}, {"weight_decay", 0}}, {}},
         fixed,
         600},
    };
    const Case<T> problem({9, 17, 3}, 1300);
    std::vector<std::thread> callers;
    for (const Method& method : methods) {
        callers.emplace_back([&] {
            const FloatMode mode(FloatMode::kFlush);
            check(trained(problem, method, 1) == trained(problem, method, 4),
                  method.direction.name + " gives the same bits on 4 threads");
        });
    }
    for (std::thread& caller : callers) caller.join();

    const Case<T> wide({70, 300, 66}, 50, "identity", "relu");
    check(trained(wide, methods[0], 1) == trained(wide, methods[0], 4),
          "threads that share a tile give the same bits");
}

// Operands keep 8 bits, so the gradient is near float32's, and yet not the same.
void check_bfloat16(Index rows) {
    const Case<float> problem({131, 105, 67}, rows);
    Team team(2, true);
    const Index size = problem.network.parameters.size();
    Buffer<float> exact(size), rounded(size);
    const float* weights = problem.network.parameters.data();
    problem.objective(team)->evaluate(weights, exact.data());
    problem.objective(team, "squared", {false, true, 0, true})->evaluate(weights, rounded.data());
    const Kernels<float>& k = kernels<float>();
    k.combine(rounded.data(), 1, rounded.data(), -1, exact.data(), size);
    const double error = std::sqrt(k.dot(rounded.data(), rounded.data(), size) /
                                   k.dot(exact.data(), exact.data(), size));
    check(bfloat16_kernels ? error > 1e-4 && error < 1e-2 : error == 0, "the gradient in bfloat16");
}

void check_pool() {
    Team team(4, true);
    bool once_each = true;
    for (int round = 0; round < 2000; ++round) {
        std::vector<int> counts(static_cast<std::size_t>(1 + round % 37));
        team.run(static_cast<Index>(counts.size()), 1e9,
                 [&](Index task, int) { ++counts[static_cast<std::size_t>(task)]; });
        for (const int count : counts) once_each = once_each && count == 1;
        if (round % 200 == 0) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));  // workers doze off
        }
    }
    check(once_each, "every task runs once");

    std::thread canceller([&] { team.cancel(); });
    bool cancelled = false;
    try {
        team.run(8, 1e9, [&](Index, int slot) {
            for (;;) team.pace(slot, 1);
        });
    } catch (const Cancelled&) {
        cancelled = true;
    }
    canceller.join();
    check(cancelled, "endless tasks can be cancelled");
}

void check_shuffle(Index rows, bool by_blocks) {
    const Shuffle shuffle(rows, by_blocks, Generator(1, 2));
    std::vector<Index> order(static_cast<std::size_t>(rows));
    shuffle.list(0, 77, order.data());
    shuffle.list(77, rows - 77, order.data() + 77);
    const auto early = std::count_if(order.begin(), order.begin() + 200,
                                     [&](Index row) { return 2 * row < rows; });
    check(early > 60 && early < 140, "a batch mixes both halves of the rows");
    std::sort(order.begin(), order.end());
    check(std::unique(order.begin(), order.end()) == order.end() && order.front() == 0 &&
              order.back() == rows - 1,
          "a shuffle is a permutation");
}

template <class T>
void check_precision() {
    for (const Index rows : {1, 3, 17, 203}) {
        for (const std::vector<Index>& sizes :
             {std::vector<Index>{1, 1, 1}, {7, 33, 5}, {19, 70, 18}, {300, 64, 2}, {150, 13, 2}}) {
            check_forward<T>(sizes, rows);
            check_gradient<T>(sizes, rows, "identity", "squared");
        }
    }
    check_forward<T>({131, 105, 67}, 45, "relu");
    check_gradient<T>({131, 105, 67}, 45, "relu", "squared", "relu");
    const auto [activations, count] = kernels<T>().activations;
    for (Index i = 0; i < count; ++i) {
        check_gradient<T>({5, 9, 3}, 41, activations[i].name, "squared");
    }
    for (const char* loss : {"absolute", "huber", "quantile", "poisson"}) {
        check_gradient<T>({5, 9, 3}, 41, "exp", loss);
    }
    for (const std::string output : {"sigmoid", "softmax"}) {
        check_gradient<T>({5, 9, 3}, 41, output, output + "_cross_entropy");
    }
    check_threads<T>();
}

}  // namespace

// Checks the instruction sets that are named, or else all that the CPU has.
int main(int count, char** arguments) {
    const FloatMode mode(FloatMode::kFlush);
    const std::vector<std::string> named(arguments + 1, arguments + count);
    for (const std::string& name : named.empty() ? available_instruction_sets() : named) {
        select_instruction_set(name);
        std::printf("%s%s\n", name.c_str(), bfloat16_kernels ? ", with bfloat16" : "");
        for (const Index rows : {1, 3, 17, 203}) check_bfloat16(rows);
        check_precision<float>();
        check_precision<double>();
    }
    check_pool();
    check_shuffle(1009, false);
    check_shuffle(150001, true);
    std::printf("%d passed, %d failed\n", passed.load(), failed.load());
    return failed == 0 ? 0 : 1;
}
