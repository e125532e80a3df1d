#include "Support.h"

#include "files/Fit.h"

namespace hc::rt::test {
namespace {

StoredTensor floats(const Shape &shape, const std::string &algebra = "") {
  return {"file", "F32", {'f', 4}, shape, {}, algebra};
}

StoredTensor complexes(const Shape &shape) {
  return {"file", "C64", {'c', 8}, shape};
}

TEST(FitTest, CountsSamplesWithOrWithoutUnitAxes) {
  hc_tensor_info images = makeInfo(HC_REAL, {8, 1, 5, 6}, true);
  EXPECT_EQ(checkInput(floats({3, 1, 5, 6}), images), 3);
  EXPECT_EQ(checkInput(floats({3, 5, 6}), images), 3);
  EXPECT_EQ(checkInput(floats({1, 5, 6}), images), 1);
  EXPECT_EQ(checkInput(floats({5, 6}), images), 1);
  EXPECT_ERROR(checkInput(floats({3, 6, 5}), images), HC_INVALID_TENSOR,
               "file has shape (3, 6, 5), but the input 't' is real and needs "
               "(8, 1, 5, 6)");

  hc_tensor_info colour = makeInfo(HC_DUAL, {8, 3, 5, 2}, true);
  EXPECT_EQ(checkInput(floats({3, 5, 2}), colour), 1);
  EXPECT_EQ(checkInput(complexes({7, 3, 5}), colour), 7);
  EXPECT_ERROR(checkInput(floats({5, 2}), colour), HC_INVALID_TENSOR, "shape");
}

TEST(FitTest, NeverDropsOrReinterpretsAComponent) {
  EXPECT_NO_THROW(checkParameter(complexes({3}), makeInfo(HC_COMPLEX, {3, 2})));
  for (hc_algebra algebra : {HC_REAL, HC_DUAL, HC_DOUBLE})
    EXPECT_ERROR(checkParameter(complexes({3}), makeInfo(algebra, {3, 2})),
                 HC_INVALID_TENSOR, "is complex, but the parameter 't' is");
  EXPECT_ERROR(checkInput(complexes({3}), makeInfo(HC_REAL, {3, 2})),
               HC_INVALID_TENSOR, "is complex, but the input 't' is real");
  EXPECT_ERROR(
      checkParameter(floats({3, 2}, "dual"), makeInfo(HC_COMPLEX, {3, 2})),
      HC_INVALID_TENSOR, "is dual, but the parameter 't' is complex");
}

TEST(FitTest, SaysHowToConvert) {
  hc_tensor_info weight = makeInfo(HC_DUAL, {4, 3, 2});
  EXPECT_ERROR(checkParameter(floats({2, 4, 3}), weight), HC_INVALID_TENSOR,
               "numpy.moveaxis(t, 0, -1)");
  EXPECT_ERROR(checkParameter(floats({4, 3}), weight), HC_INVALID_TENSOR,
               "numpy.stack");
  EXPECT_ERROR(
      checkInput(floats({2, 9, 3}), makeInfo(HC_DUAL, {4, 3, 2}, true)),
      HC_INVALID_TENSOR, "planar");
}

} // namespace
} // namespace hc::rt::test
