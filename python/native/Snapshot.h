// Whether some containers still hold the very same objects.

#ifndef HC_PYTHON_SNAPSHOT_H
#define HC_PYTHON_SNAPSHOT_H

#include <nanobind/nanobind.h>

#include <vector>

namespace hc::python {

namespace nb = nanobind;

/// It holds no references, which the garbage collector could not see. The
/// caller keeps the containers and their contents alive, so that no other
/// object can take the address of one.
class Snapshot {
public:
  explicit Snapshot(const nb::list &given)
      : containers(given.begin(), given.end()) {
    visit([&](PyObject *item) {
      contents.push_back(item);
      return true;
    });
  }

  bool isCurrent() const {
    // Both lists have as many nulls, and end with one, so this stays inside.
    auto next = contents.begin();
    return visit([&](PyObject *item) { return *next++ == item; });
  }

private:
  /// Goes through each container's values and then a null, while `step` returns
  /// true.
  template <typename Step> bool visit(Step step) const {
    for (nb::handle container : containers) {
      PyObject *object = container.ptr(), *value = nullptr;
      bool isDict = PyDict_Check(object);
      // A subclass may have an order of its own.
      if (PyDict_CheckExact(object) || (isDict && PyDict_Size(object) == 0)) {
        for (Py_ssize_t place = 0;
             PyDict_Next(object, &place, nullptr, &value);)
          if (!step(value))
            return false;
      } else {
        for (nb::handle item :
             isDict ? container.attr("values")() : nb::borrow(container))
          if (!step(item.ptr()))
            return false;
      }
      if (!step(nullptr))
        return false;
    }
    return true;
  }

  std::vector<nb::handle> containers;
  std::vector<PyObject *> contents;
};

} // namespace hc::python

#endif
