#include "sql/assets/sensitive.h"

#include <algorithm>
#include <array>
#include <regex>

#include "base/text.h"

namespace tarn::sql::assets {
namespace {

constexpr std::size_t kMaxValueBytes = 100;
constexpr std::size_t kFitPercent = 80;

struct Kind {
  const char* tag;
  std::vector<std::string_view> endings;  // Of a column's name, without its underscores, or of its comment.
  std::regex values;
};

// Bare digits are a phone number only in the form of a Chinese mobile's, or they would be every ten-digit id.
const std::array<Kind, 3>& kinds() {
  static const std::array<Kind, 3> kAll = {
      Kind{"email",
           {"email", "mail", "emailaddress", "邮箱", "电子邮件"},
           std::regex(R"([^@\s]+@[^@\s]+\.[A-Za-z]{2,})")},
      Kind{"id_number",
           {"idcard", "idcardno", "idnumber", "nationalid", "passport", "passportno", "ssn", "身份证", "身份证号",
            "证件号"},
           std::regex(R"([1-9]\d{5}(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4})")},
      Kind{
          "phone",
          {"phone", "phoneno", "phonenumber", "mobile", "msisdn", "手机", "手机号", "手机号码", "电话", "电话号码"},
          std::regex(
              R"((86)?1[3-9]\d{9}|\+\d[\d ().-]{6,18}\d|(\(\d{3}\) ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}|0\d{2,3}-\d{7,8})")}};
  return kAll;
}

}  // namespace

std::string tag_by_name(const catalog::AssetColumn& column) {
  if (lower(column.type).starts_with("bool")) return "";
  std::string name = lower(column.name);
  std::erase(name, '_');
  for (const Kind& kind : kinds()) {
    const auto fits = [&](std::string_view ending) {
      return name.ends_with(ending) || column.comment.ends_with(ending);
    };
    if (std::ranges::any_of(kind.endings, fits)) return kind.tag;
  }
  return "";
}

std::string tag_by_values(const std::vector<std::string>& values) {
  for (const Kind& kind : kinds()) {
    const auto fits = [&](const std::string& value) {
      return value.size() <= kMaxValueBytes && std::regex_match(value, kind.values);
    };
    const std::size_t count = std::ranges::count_if(values, fits);
    if (count > 0 && count * 100 >= values.size() * kFitPercent) return kind.tag;
  }
  return "";
}

}  // namespace tarn::sql::assets
