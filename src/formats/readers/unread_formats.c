/* Formats that are known by their signatures, so that none of them passes for raw samples. */
#include "formats/readers/source.h"

typedef struct {
  int offset, length;
  const char *signature;
  const char *name;
  const char *advice; /* NULL if there is none to give */
  bool is_packed;
} unread_format;

#define SIGNATURE(offset, bytes) offset, sizeof(bytes) - 1, bytes
#define COMPRESSED(program)                                                                        \
  "compressed with " program, "unpack it, or pipe it in from " program " -dc", true
#define ARCHIVE(name) name " archive", "unpack it, and name the recording in it", true

static const unread_format unread_formats[] = {
    {SIGNATURE(0, "\x1f\x8b\x08"), COMPRESSED("gzip")},
    {SIGNATURE(0, "\3757zXZ\0"), COMPRESSED("xz")},
    {SIGNATURE(4, "1AY&SY"), COMPRESSED("bzip2")},
    {SIGNATURE(0, "\x28\xb5\x2f\xfd"), COMPRESSED("zstd")},
    {SIGNATURE(0, "\x04\x22\x4d\x18"), COMPRESSED("lz4")},
    {SIGNATURE(257, "ustar"), ARCHIVE("a tar")},
    {SIGNATURE(0, "PK\3\4"), ARCHIVE("a zip or .npz")},
    {SIGNATURE(0, "7z\xbc\xaf\x27\x1c"), ARCHIVE("a 7-Zip")},
    {SIGNATURE(4, "HEADER_START"), "a sigproc file of detected samples, not voltages",
     "only ryle fold and ryle search read it", false},
    {SIGNATURE(0, "SIMPLE  ="), "a FITS file, not voltages",
     "only ryle fold and ryle search read search-mode PSRFITS", false},
    {SIGNATURE(0, "\x89HDF"), "HDF5",
     "ryle image and ryle calibrate read UVH5, and voltages that lie in one piece need their "
     "`offset`, `type` and `axes`",
     false},
    {SIGNATURE(0, "\xd4\xc3\xb2\xa1"), "a packet capture", "end its name in .pcap", false},
    {SIGNATURE(0, "\x4d\x3c\xb2\xa1"), "a packet capture", "end its name in .pcap", false},
    {SIGNATURE(0, "\n\r\r\n"), "a packet capture", "end its name in .pcap", false},
    {SIGNATURE(0, "\x53\x04\x02\x06\0\0"), "a stream of SPEAD packets",
     "`packets.format` spead reads it", false},
    {SIGNATURE(0, "\x66\x66\xed\xfe"), "one disk's part of a Mark 6 scan",
     "gather the parts into one VDIF file", false},
    {SIGNATURE(0, "\xde\xc0\xde\x5c"), "in the LWA's DRX, TBN or TBF format", NULL, false},
    {SIGNATURE(0, "TIME 20"), "in the Long Baseline Array's format", NULL, false},
    {SIGNATURE(0, "RDEF"), "a delta-DOR recording in RDEF", NULL, false},
    {SIGNATURE(0, "NJPL"), "a Deep Space Network recording in SFDU records", NULL, false},
    {SIGNATURE(0, "BLUEEEEI"), "a MIDAS BLUE file", "sigmf_convert makes SigMF of it", false},
    {SIGNATURE(0, "BLUEIEEE"), "a MIDAS BLUE file", "sigmf_convert makes SigMF of it", false},
    {SIGNATURE(0, "TDSm"), "a LabVIEW TDMS file", NULL, false},
    {SIGNATURE(0, "MATLAB "), "a MATLAB file", "save its array as .npy", false},
    {SIGNATURE(0, "fLaC"), "FLAC audio", "decode it to WAV", false},
    {SIGNATURE(0, "OggS"), "Ogg audio", "decode it to WAV", false},
    {SIGNATURE(0, "\x89PNG"), "a PNG picture", NULL, false},
};

static ryle_status identify(source *self, const unread_format **found) {
  enum { LOOKED_AT_BYTES = 512 };
  byte_span start;
  TRY(input_peek(self->input, 0, LOOKED_AT_BYTES, &start));
  *found = NULL;
  for (int i = 0; i < COUNT_OF(unread_formats) && !*found; i++) {
    const unread_format *row = &unread_formats[i];
    if (row->offset + row->length <= start.count &&
        !memcmp(start.bytes + row->offset, row->signature, (size_t)row->length))
      *found = row;
  }
  return RYLE_OK;
}

ryle_status is_packed(source *self, bool *packed) {
  const unread_format *format;
  TRY(identify(self, &format));
  *packed = format && format->is_packed;
  return RYLE_OK;
}

ryle_status refuse_unread_format(source *self) {
  const unread_format *format;
  TRY(identify(self, &format));
  if (!format) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s: it is %s; %s", input_name(self->input, 0), format->name,
              format->advice ? format->advice : "Ryle does not read that as a recording");
}
