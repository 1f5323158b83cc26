#include <cudnnkit/backend/attention.hpp>

#include "backend/operation_draft.hpp"

namespace cudnnkit::backend {

Operation PagedLoadBuilder::build() const {
  const detail::Checks check("paged_load");
  check.rank(pages_, 4, "pages, heads, page size and head size");
  check.rank(table_, 4, "batch, 1, pages of a sample and 1");
  check.rank(y_.tensor(), 4, "batch, heads, length and head size");
  const std::int64_t batch = table_.dims()[0];
  const std::int64_t page = pages_.dims()[2];
  if ((page & (page - 1)) != 0)
    check.refuse("the page size of ", detail::named(pages_), " must be a power of two, not ", page,
                 ".");
  check.sizes(table_, {batch, 1, table_.dims()[2], 1}, "one list of pages for each sample");
  check.type(table_, {DataType::int32});
  check.counts(lengths_, DataType::int32, 4, batch, "each sample");
  const std::int64_t length = table_.dims()[2] * page;
  const Dims transpose{batch, pages_.dims()[1], pages_.dims()[3], length};
  const Tensor y =
      y_.tensor() && y_.tensor()->dims() == transpose
          ? *y_.tensor()
          : check.output(y_, {batch, pages_.dims()[1], length, pages_.dims()[3]},
                         detail::cat(detail::named(pages_), " and ", detail::named(table_)),
                         pages_.type());
  check.residence(y, Residence::virtual_tensor);
  check.same_type(pages_, y);

  return detail::OperationDraft("PAGED_CACHE_LOAD", check.operation(), {9, 5, 0})
      .reads("CONTAINER_DESC", pages_)
      .reads("PAGE_TABLE_DESC", table_)
      .reads("SEQUENCE_DESC", lengths_)
      .writes("YDESC", y)
      .finish_or_decline(*this, detail::real_compute_type({y}));
}

}  // namespace cudnnkit::backend
