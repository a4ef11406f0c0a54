// GGUF's block formats.
#include <tilewright/quantised.hpp>

#include "library.hpp"

namespace tilewright::kernels {
namespace {

using Bytes = Tile<std::uint8_t>;

Tile<std::int8_t> less(const Bytes& values, int zero) {
  return cast<std::int8_t>(cast<std::int8_t>(values) - zero);
}

Decoded q8_0(const Bytes& block) {
  return {bitcast<std::int8_t>(bytes_at(block, 2, 32)), half_at(block, 0)};
}

Decoded q4_0(const Bytes& block) {
  return {less(fields_of(bytes_at(block, 2, 16), 4, 16), 8), half_at(block, 0)};
}

Decoded q5_0(const Bytes& block) {
  const Bytes low = fields_of(bytes_at(block, 6, 16), 4, 16);
  const Bytes high = fields_of(bytes_at(block, 2, 4), 1, 1);
  return {less(low | (high << 4), 16), half_at(block, 0)};
}

// Twelve bytes hold eight scales and eight minima of six bits. The first four of each have a byte
// to themselves, whose top two bits belong to the last four.
Decoded with_six_bit_scales(const Bytes& block, const Bytes& values) {
  const Bytes shared = bytes_at(block, 12, 4);
  const auto eight = [](const Bytes& own, const Bytes& low) {
    return cast<float>(concat({own & 63, low | ((own >> 6) << 4)}, 2));
  };
  return {cast<std::int8_t>(values), half_at(block, 0) * eight(bytes_at(block, 4, 4), shared & 15),
          half_at(block, 2) * eight(bytes_at(block, 8, 4), shared >> 4)};
}

Decoded q4_k(const Bytes& block) {
  return with_six_bit_scales(block, fields_of(bytes_at(block, 16, 128), 4, 32));
}

Decoded q5_k(const Bytes& block) {
  const Bytes low = fields_of(bytes_at(block, 48, 128), 4, 32);
  const Bytes high = fields_of(bytes_at(block, 16, 32), 1, 32);
  return with_six_bit_scales(block, low | (high << 4));
}

Decoded q6_k(const Bytes& block) {
  const Bytes low = fields_of(bytes_at(block, 0, 128), 4, 64);
  const Bytes high = fields_of(bytes_at(block, 128, 64), 2, 32);
  const Tile scales = cast<float>(bitcast<std::int8_t>(bytes_at(block, 192, 16)));
  return {less(low | (high << 4), 32), half_at(block, 208) * scales};
}

Tile<std::int8_t> look_up(const std::array<std::int8_t, 16>& entries, const Bytes& nibbles) {
  const Tile table = constant<std::int8_t>({1, 16}, entries);
  return gather(table(0, fields_of(nibbles, 4, 16)));
}

Decoded iq4_nl(const Bytes& block) {
  return {look_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
                  bytes_at(block, 2, 16)),
          half_at(block, 0)};
}

// The values are twice what the format says, so the scale is 2^(e - 128). Two of those are
// subnormal.
Decoded mxfp4(const Bytes& block) {
  const Tile e = cast<std::int32_t>(bytes_at(block, 0, 1));
  return {
      look_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, bytes_at(block, 1, 16)),
      bitcast<float>(where(e < 2, (e + 1) << 21, (e - 1) << 23))};
}

}  // namespace

Bytes bytes_at(const Bytes& blocks, std::int64_t first, std::int64_t count) {
  return blocks(all, all, slice(first, count));
}

Tile<float> half_at(const Bytes& blocks, std::int64_t first) {
  return cast<float>(bitcast<f16>(bytes_at(blocks, first, 2)));
}

Bytes fields_of(const Bytes& bytes, int bits, std::int64_t run) {
  expect_setting((bits == 1 || bits == 2 || bits == 4) && run > 0 && bytes.shape(2) % run == 0,
                 "fields have 1, 2 or 4 bits, and their run divides the number of bytes");
  const std::int64_t fields = 8 / bits;
  const std::int64_t runs = bytes.shape(2) / run;
  const Bytes shifts = iota<std::uint8_t>({1, 1, 1, fields, 1}, 3) * bits;
  const Bytes all_fields =
      (reshape(bytes, {bytes.shape().sizes()[0], bytes.shape().sizes()[1], runs, 1, run}) >>
       shifts) &
      ((1 << bits) - 1);
  return reshape(all_fields,
                 {bytes.shape().sizes()[0], bytes.shape().sizes()[1], runs * fields * run});
}

const std::vector<BlockFormat>& block_formats() {
  static const std::vector<BlockFormat> formats = {
      {"Q8_0", 32, 34, 2, q8_0},     {"Q4_0", 32, 18, 2, q4_0},   {"Q5_0", 32, 22, 2, q5_0},
      {"Q4_K", 256, 144, 0, q4_k},   {"Q5_K", 256, 176, 0, q5_k}, {"Q6_K", 256, 210, 0, q6_k},
      {"IQ4_NL", 32, 18, 2, iq4_nl}, {"MXFP4", 32, 17, 1, mxfp4}};
  return formats;
}

const BlockFormat& block_format(std::string_view name, detail::Location where) {
  std::string names;
  for (const BlockFormat& format : block_formats()) {
    if (format.name == name) return format;
    names += " " + format.name;
  }
  throw Error("bad-argument",
              "there is no block format '" + std::string(name) + "'. The library has" + names,
              where);
}

}  // namespace tilewright::kernels
