#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <string>
#include <string_view>

namespace portcullis {

/// Serves its askers in turn, so that one who asks for much delays only itself.
template <typename Item>
class FairQueue {
 public:
  [[nodiscard]] bool empty() const { return lanes_.empty(); }
  [[nodiscard]] const Item& front() const { return lanes_.front().items.front(); }

  void push(std::string_view asker, Item item) {
    auto lane = std::ranges::find(lanes_, asker, &Lane::asker);
    if (lane == lanes_.end()) {
      lane = lanes_.insert(lane, {std::string(asker)});
    }
    lane->items.push_back(std::move(item));
  }

  Item pop() {
    std::deque<Item>& items = lanes_.front().items;
    Item item = std::move(items.front());
    items.pop_front();
    if (items.empty()) {
      lanes_.pop_front();
    } else {
      lanes_.splice(lanes_.end(), lanes_, lanes_.begin());
    }
    return item;
  }

 private:
  struct Lane {
    std::string asker;
    std::deque<Item> items{};
  };

  std::list<Lane> lanes_;
};

}  // namespace portcullis
