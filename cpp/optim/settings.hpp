#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace mlpcore {

// The name and constants of a direction or a step rule, as the Python class of that name has them.
struct Settings {
    std::string name;
    std::map<std::string, double> numbers;
    std::vector<double> rates;  // for Fixed: one for each block

    double operator[](const std::string& key) const {
        const auto found = numbers.find(key);
        if (found == numbers.end()) throw std::invalid_argument(name + " needs '" + key + "'");
        return found->second;
    }
};

}  // namespace mlpcore
