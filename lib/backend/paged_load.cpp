#include <cudnnkit/backend/attention.hpp>

#include "backend/operation_draft.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::backend {

Operation PagedLoadBuilder::build() const {
  const detail::Checks check("paged_load");
  check.rank(pages_, 4, "pages, heads, page size and head size");
  check.rank(table_, 4, "batch, 1, pages of a sample and 1");
  check.rank(y_, 4, "batch, heads, length and head size");
  const std::int64_t batch = table_.dims()[0];
  const std::int64_t page = pages_.dims()[2];
  if ((page & (page - 1)) != 0)
    check.refuse("the page size of ", detail::named(pages_), " must be a power of two, not ", page,
                 ".");
  check.sizes(table_, {batch, 1, table_.dims()[2], 1}, "one list of pages for each sample");
  check.type(table_, {DataType::int32});
  check.counts(lengths_, DataType::int32, 4, batch, "each sample");
  const std::int64_t length = table_.dims()[2] * page;
  if (y_.dims() != Dims{batch, pages_.dims()[1], pages_.dims()[3], length}) {
    check.sizes(y_, {batch, pages_.dims()[1], length, pages_.dims()[3]},
                detail::cat(detail::named(pages_), " and ", detail::named(table_)));
  }
  check.residence(y_, Residence::virtual_tensor);
  check.same_type(pages_, y_);
  detail::require_cudnn("a paged cache", {9, 5, 0});

  return detail::OperationDraft("CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR",
                                check.operation())
      .reads("CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC", pages_)
      .reads("CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC", table_)
      .reads("CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC", lengths_)
      .writes("CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_YDESC", y_)
      .finish();
}

}  // namespace cudnnkit::backend
