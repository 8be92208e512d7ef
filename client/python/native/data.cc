#include "client/python/native/data.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>

#include "client/python/native/errors.h"

namespace talweg::python {
namespace {

using Array = nb::ndarray<nb::ro, nb::device::cpu>;
template <class T>
using List = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

CellType TypeOf(const Array& array) {
  if (array.dtype() == nb::dtype<float>()) return CellType::kFloat32;
  if (array.dtype() == nb::dtype<double>()) return CellType::kFloat64;
  if (array.dtype() == nb::dtype<int32_t>()) return CellType::kInt32;
  if (array.dtype() == nb::dtype<int64_t>()) return CellType::kInt64;
  throw nb::type_error("an array must hold floats or signed integers of 32 or 64 bits");
}

// Collects the arrays of one file.
class ArraysBuilder {
 public:
  explicit ArraysBuilder(uint64_t rows) : views_{.rows = rows} {}

  void AddNumbers(std::string name, const Array& numbers) {
    views_.columns.push_back({std::move(name), Hold(numbers, 1)});
  }

  void AddWords(std::string name, const List<int32_t>& codes, const List<int64_t>& starts,
                const List<uint8_t>& words, bool categorical) {
    StridedCells cells = Hold(Array(codes), 1);
    cells.type = categorical ? CellType::kCategory : CellType::kWord;
    arrays_.emplace_back(starts);
    arrays_.emplace_back(words);
    views_.columns.push_back({std::move(name),
                              cells,
                              {starts.data(), starts.size()},
                              {reinterpret_cast<const char*>(words.data()), words.size()}});
  }

  void SetDense(const Array& values, bool zero_based) {
    views_.kind = ArraysKind::kDense;
    views_.values = Hold(values, 2);
    views_.width = views_.values.width;
    views_.zero_based = zero_based;
  }

  void SetSparse(const Array& starts, const Array& indices, const Array& values, uint64_t width,
                 bool zero_based) {
    views_.kind = ArraysKind::kSparse;
    views_.starts = Hold(starts, 1);
    views_.indices = Hold(indices, 1);
    views_.values = Hold(values, 1);
    views_.width = width;
    views_.zero_based = zero_based;
  }

  Data Build(std::string name) const {
    Data data;
    data.gathered = Unwrap(GatheredFile::Make(views_));
    data.files.push_back({std::move(name), data.gathered});
    data.rows = views_.rows;
    data.arrays = arrays_;
    return data;
  }

 private:
  StridedCells Hold(const Array& array, size_t dimensions) {
    if (array.ndim() != dimensions) throw nb::value_error("an array has the wrong shape");
    arrays_.push_back(array);
    const auto bytes = static_cast<ptrdiff_t>(array.itemsize());
    StridedCells cells{static_cast<const char*>(array.data()), TypeOf(array), array.shape(0),
                       array.stride(0) * bytes};
    if (dimensions == 2) {
      cells.width = array.shape(1);
      cells.column_stride = array.stride(1) * bytes;
    }
    return cells;
  }

  ArrayViews views_;
  std::vector<Array> arrays_;
};

Data OpenFiles(const std::vector<nb::bytes>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const nb::bytes& path : paths) names.emplace_back(path.c_str(), path.size());
  Data data;
  {
    const nb::gil_scoped_release released;
    data.files = Unwrap(OpenInputs(names));
  }
  return data;
}

}  // namespace

void BindData(nb::module_& scope) {
  nb::class_<Data>(scope, "Data").def_static("open", &OpenFiles);
  nb::class_<ArraysBuilder>(scope, "ArraysBuilder")
      .def(nb::init<uint64_t>())
      .def("add_numbers", &ArraysBuilder::AddNumbers)
      .def("add_words", &ArraysBuilder::AddWords)
      .def("set_dense", &ArraysBuilder::SetDense)
      .def("set_sparse", &ArraysBuilder::SetSparse)
      .def("build", &ArraysBuilder::Build);
}

}  // namespace talweg::python
