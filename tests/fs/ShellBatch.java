import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs many command lines through Hadoop's own shell in one JVM.
 *
 * Each line of the file has base64 fields, separated by commas: the local directory, the directory on HDFS,
 * standard input, and the arguments. Each answer is a line: the exit status, then both outputs in base64.
 */
public class ShellBatch {
  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    Configuration site = new Configuration();
    for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
      String[] fields = Arrays.stream(line.split(",", -1))
          .map(field -> new String(Base64.getDecoder().decode(field), StandardCharsets.UTF_8))
          .toArray(String[]::new);
      FileSystem.getLocal(site).setWorkingDirectory(new Path("file:" + fields[0]));
      FileSystem.get(site).setWorkingDirectory(new Path(fields[1]));
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      ByteArrayOutputStream err = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream(fields[2].getBytes(StandardCharsets.UTF_8)));
      System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
      int status = ToolRunner.run(new FsShell(new Configuration(site)), Arrays.copyOfRange(fields, 3, fields.length));
      Base64.Encoder base64 = Base64.getEncoder();
      answers.println(
          (status & 255) + "," + base64.encodeToString(out.toByteArray()) + "," + base64.encodeToString(err.toByteArray()));
    }
    System.exit(0);
  }
}
