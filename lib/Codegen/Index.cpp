#include "lib/Codegen/Index.h"

#include <numeric>

namespace hc {

Index Index::spread() const {
  Index result = *this;
  result.lane = 1;
  return result;
}

Index Index::atLane(int64_t number) const {
  Index result = *this;
  result.constant += std::exchange(result.lane, 0) * number;
  return result;
}

int64_t Index::least() const {
  int64_t sum = constant;
  for (auto [atom, factor] : terms)
    sum += factor * (factor > 0 ? atom->least : atom->most);
  return sum;
}

int64_t Index::most() const { return -(*this * -1).least(); }

size_t Index::depth() const {
  return terms.empty() ? 0 : terms.back().atom->depth;
}

int64_t Index::commonFactor(int64_t number) const {
  for (Term term : terms)
    number = std::gcd(number, term.factor);
  return number;
}

Index Index::recombined() const {
  Index best = *this, next = *this;
  while (true) {
    auto *alias = llvm::find_if(
        next.terms, [](Term term) { return term.atom->divisor == 1; });
    if (alias == next.terms.end())
      return best;
    next = next + (alias->atom->source - Index(alias->atom)) * alias->factor;
    if (next.terms.size() < best.terms.size())
      best = next;
  }
}

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  sum.lane += other.lane;
  for (Term term : other.terms) {
    auto *place = llvm::lower_bound(sum.terms, term, [](Term a, Term b) {
      return std::tie(a.atom->depth, a.atom->id) <
             std::tie(b.atom->depth, b.atom->id);
    });
    if (place == sum.terms.end() || place->atom != term.atom)
      sum.terms.insert(place, term);
    else if (place->factor == -term.factor)
      sum.terms.erase(place);
    else
      place->factor += term.factor;
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (!factor)
    return 0;
  Index product = *this;
  product.constant *= factor;
  product.lane *= factor;
  for (Term &term : product.terms)
    term.factor *= factor;
  return product;
}

void Index::appendKey(llvm::SmallVectorImpl<int64_t> &key) const {
  key.append({constant, lane, int64_t(terms.size())});
  for (auto [atom, factor] : terms)
    key.append({int64_t(atom->id), factor});
}

} // namespace hc
