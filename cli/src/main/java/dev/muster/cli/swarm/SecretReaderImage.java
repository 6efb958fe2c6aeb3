package dev.muster.cli.swarm;

import static dev.muster.cli.CommandException.failure;

import com.google.protobuf.ByteString;
import dev.muster.rules.CpuArchitectures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/**
 * The image of {@link SecretReader}'s task, with two programs of a few system calls each. It is
 * made here, so that reading secrets needs no registry, and runs neither a stranger's code nor the
 * user's.
 */
final class SecretReaderImage {
  /** Exits after ten minutes, so the secrets do not stay mounted if the import is killed. */
  static final String SLEEP = "/sleep";

  /** Prints the file whose absolute path it is given. */
  static final String CAT = "/cat";

  // Machine code for nanosleep({600, 0}, NULL) and exit(0).
  private static final String SLEEP_AMD64 =
      String.join(
          "",
          "6a00", // push 0
          "6858020000", // push 600
          "4889e7", // mov rdi, rsp
          "31f6", // xor esi, esi
          "b823000000", // mov eax, 35
          "0f05", // syscall
          "31ff", // xor edi, edi
          "b83c000000", // mov eax, 60
          "0f05"); // syscall
  private static final String SLEEP_ARM64 =
      String.join(
          "",
          "004b80d2", // mov x0, #600
          "e07fbfa9", // stp x0, xzr, [sp, #-16]!
          "e0030091", // mov x0, sp
          "010080d2", // mov x1, #0
          "a80c80d2", // mov x8, #101
          "010000d4", // svc #0
          "000080d2", // mov x0, #0
          "a80b80d2", // mov x8, #93
          "010000d4"); // svc #0

  // Opens argv[1], calls sendfile to standard output while that gives more, and exits with its
  // result.
  private static final String CAT_AMD64 =
      String.join(
          "",
          "488b7c2410", // mov rdi, [rsp + 16]
          "31f6", // xor esi, esi
          "b802000000", // mov eax, 2
          "0f05", // syscall
          "89c3", // mov ebx, eax
          "bf01000000", // again: mov edi, 1
          "89de", // mov esi, ebx
          "31d2", // xor edx, edx
          "41ba00001000", // mov r10d, 0x100000
          "b828000000", // mov eax, 40
          "0f05", // syscall
          "85c0", // test eax, eax
          "7fe6", // jg again
          "89c7", // mov edi, eax
          "b83c000000", // mov eax, 60
          "0f05"); // syscall
  private static final String CAT_ARM64 =
      String.join(
          "",
          "e10b40f9", // ldr x1, [sp, #16]
          "020080d2", // mov x2, #0
          "080780d2", // mov x8, #56
          "010000d4", // svc #0
          "f30300aa", // mov x19, x0
          "200080d2", // again: mov x0, #1
          "e10313aa", // mov x1, x19
          "020080d2", // mov x2, #0
          "0302a0d2", // mov x3, #0x100000
          "e80880d2", // mov x8, #71
          "010000d4", // svc #0
          "1f0000f1", // cmp x0, #0
          "2cffff54", // b.gt again
          "a80b80d2", // mov x8, #93
          "010000d4"); // svc #0

  private static final short EM_X86_64 = 62;
  private static final short EM_AARCH64 = 183;
  private static final short FILE_HEADER_BYTES = 64;
  private static final short PROGRAM_HEADER_BYTES = 56;
  private static final long LOAD_ADDRESS = 0x400000;

  private SecretReaderImage() {}

  /** The image's files, as a tar archive. The architecture is an engine's, as in "x86_64". */
  static ByteString rootFolder(String architecture) {
    ByteString.Output archive = ByteString.newOutput();
    try (var tar = new TarArchiveOutputStream(archive)) {
      for (Map.Entry<String, byte[]> program : programs(architecture).entrySet()) {
        var entry = new TarArchiveEntry(program.getKey());
        entry.setMode(0100555);
        entry.setSize(program.getValue().length);
        tar.putArchiveEntry(entry);
        tar.write(program.getValue());
        tar.closeArchiveEntry();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return archive.toByteString();
  }

  private static Map<String, byte[]> programs(String architecture) {
    return switch (CpuArchitectures.registryName(architecture)) {
      case "amd64" -> Map.of(SLEEP, elf(EM_X86_64, SLEEP_AMD64), CAT, elf(EM_X86_64, CAT_AMD64));
      case "arm64" -> Map.of(SLEEP, elf(EM_AARCH64, SLEEP_ARM64), CAT, elf(EM_AARCH64, CAT_ARM64));
      default ->
          throw failure(
              "secrets can be read only on an amd64 or arm64 manager, not " + architecture);
    };
  }

  /** A static 64-bit executable of one segment, which is the whole file. */
  private static byte[] elf(short machine, String hex) {
    byte[] code = HexFormat.of().parseHex(hex);
    int headers = FILE_HEADER_BYTES + PROGRAM_HEADER_BYTES;
    ByteBuffer file = ByteBuffer.allocate(headers + code.length).order(ByteOrder.LITTLE_ENDIAN);
    file.put(HexFormat.of().parseHex("7f454c46020101000000000000000000")); // e_ident
    file.putShort((short) 2).putShort(machine).putInt(1); // ET_EXEC, e_machine, e_version
    file.putLong(LOAD_ADDRESS + headers).putLong(FILE_HEADER_BYTES); // e_entry, e_phoff
    file.putLong(0).putInt(0).putShort(FILE_HEADER_BYTES); // e_shoff, e_flags, e_ehsize
    file.putShort(PROGRAM_HEADER_BYTES).putShort((short) 1); // e_phentsize, e_phnum
    file.put(new byte[6]); // no sections
    file.putInt(1).putInt(5).putLong(0); // PT_LOAD, readable and executable, p_offset
    file.putLong(LOAD_ADDRESS).putLong(LOAD_ADDRESS); // p_vaddr, p_paddr
    file.putLong(file.capacity()).putLong(file.capacity()).putLong(0x10000); // sizes, p_align
    return file.put(code).array();
  }
}
