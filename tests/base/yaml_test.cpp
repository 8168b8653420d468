#include "base/yaml.hpp"

#include <catch2/catch.hpp>

#include "base/json_document.hpp"

namespace portcullis {
namespace {

using Catch::Contains;

std::string as_json(const std::string& text) {
  std::string documents;
  yaml::parse(text, "f.yaml", [&](const yaml::Node& node) { documents += yaml::to_json(node); });
  return documents;
}

TEST_CASE("scalars are typed as kubectl types them") {
  CHECK(as_json("[off, 'off', y, ~, 12, 0x10, 1.2.3, !!str 5, 2030-01-01, -, 1_000]") ==
        R"([false,"off",true,null,12,16,"1.2.3","5","2030-01-01","-",1000])");
}

TEST_CASE("a binary key or value is decoded, as kubectl decodes it") {
  CHECK(as_json("!!binary dmVyYnM=: [!!binary Kg==, !!binary eQ==, !!binary /w==]") ==
        R"({"verbs":["*","y","\ufffd"]})");
  CHECK(as_json("a: !!binary |\n  YWRt\n  aW4=\n") == R"({"a":"admin"})");
  CHECK_THROWS_WITH(as_json("a: !!binary '*?'"), "f.yaml:1: a !!binary value must be in base64");
}

TEST_CASE("keys and text are escaped as JSON needs") {
  CHECK(as_json(R"({"a\"b": "c\\d", "\t": "\0\x7f\u00e9", '': {}})") ==
        R"({"a\"b":"c\\d","\t":"\u0000\u007f\u00e9","":{}})");
}

TEST_CASE("aliases, merge keys, repeated keys and empty documents") {
  CHECK(as_json("a: &x {k: 1, l: 2}\nb: {l: 3, <<: [*x, {m: 4, k: 5}]}") ==
        R"({"a":{"k":1,"l":2},"b":{"l":3,"k":1,"m":4}})");
  CHECK(as_json("{'<<': {a: 1}, !!merge '<<': {b: 2}}") == R"({"<<":{"a":1},"b":2})");
  CHECK(as_json("a: 1\na: 2") == R"({"a":2})");
  CHECK(as_json("---\n# nothing\n---\na: 1\n---\n") == R"({"a":1})");
}

TEST_CASE("errors name the file, line and cause") {
  CHECK_THROWS_WITH(as_json("a: 1\nb: 'open"), Contains("f.yaml:2: YAML syntax error"));
  CHECK_THROWS_WITH(as_json("a: 1\nb: *x"), Contains("f.yaml:2: the alias *x"));
  CHECK_THROWS_WITH(as_json("a: 1\nname: {{ .Values.name }}"),
                    Contains("f.yaml:2: this is an unrendered Helm"));
  CHECK_THROWS_WITH(as_json("{{- if .Values.rbac }}\na: 1\n{{- end }}"),
                    Contains("f.yaml:1: this is an unrendered Helm"));
  CHECK_THROWS_WITH(as_json("a: 1\nb: caf\xe9 au lait\n"), Contains("f.yaml:2: not UTF-8"));
  CHECK_THROWS_WITH(as_json(std::string(100000, '[')), Contains("nested too deeply"));
}

TEST_CASE("an alias bomb is refused") {
  std::string bomb = "- &a [x, x]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    const std::string earlier{'*', static_cast<char>(name - 1), ','};
    bomb.append("- &")
        .append(1, name)
        .append(" [")
        .append(earlier)
        .append(earlier)
        .append(earlier)
        .append("]\n");
  }
  CHECK_THROWS_WITH(as_json(bomb), Contains("aliases expand past the limit"));
}

TEST_CASE("only Helm's templates are called Helm templates") {
  CHECK_THROWS_WITH(as_json("a: 1\ntitle: {{ .Title }}"),
                    "f.yaml:2: this is an unrendered template; pipe what it renders to");
}

TEST_CASE("a path leads to its bytes, past characters of any width") {
  const std::string text =
      "# caf\u00e9 \U0001F512\r\nrules:\r\n- a: '\u00e9'\r\n- a: [x, \"z\" ]\r\n  b: 2 # two\r\n";
  std::vector<yaml::Node> read;
  yaml::parse(text, "f", [&](yaml::Node node) { read.push_back(std::move(node)); });
  const auto text_at = [&](std::string_view path) {
    const yaml::Span span = read.at(0).nearest_to(path).whole_span();
    return text.substr(span.begin, span.end - span.begin);
  };
  CHECK(text_at("rules[0]") == "a: '\u00e9'");
  CHECK(text_at("rules[1].a[1]") == "\"z\"");
  CHECK(text_at("rules[1].a") == "a: [x, \"z\" ]");
  CHECK(text_at("rules[1].missing") == "a: [x, \"z\" ]\r\n  b: 2");
}

TEST_CASE("a list's items can be taken one by one") {
  std::string seen;
  const auto note = [&](const yaml::Node& node) { seen += yaml::to_json(node); };
  yaml::parse("items:\n- &a {items: [1]}\n- *a\nkind: List\n", "f", note, note);
  CHECK(seen == R"({"items":[1]}{"items":[1]}{"items":[],"kind":"List"})");
}

TEST_CASE("JSON") {
  CHECK(split_json_stream("{\"a\":1}\n{\"b\":\"}\"}").size() == 2);
  CHECK(split_json_stream("{a: 1}").empty());
  CHECK(split_json_stream("{\"a\":1} {\"b\"").empty());
  CHECK(JsonDocument(R"({"a":[1],"b":null,"c":"x"})").root() ==
        JsonDocument(R"({"c":"x","a":[1]})").root());
  CHECK_FALSE(JsonDocument("[1,2]").root() == JsonDocument("[2,1]").root());
  CHECK_THROWS_WITH(JsonDocument(std::string(200, '[') + std::string(200, ']'), max_nesting),
                    Contains("too deeply"));
}

}  // namespace
}  // namespace portcullis
