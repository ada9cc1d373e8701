#pragma once

namespace mlpcore {

template <class Signature>
class FunctionRef;

// A borrowed callable. Unlike std::function, it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
public:
    template <class F>
    FunctionRef(const F& function)
        : target_(&function), call_([](const void* target, Args... args) -> Result {
              return (*static_cast<const F*>(target))(args...);
          }) {}

    Result operator()(Args... args) const { return call_(target_, args...); }

private:
    const void* target_;
    Result (*call_)(const void*, Args...);
};

}  // namespace mlpcore
