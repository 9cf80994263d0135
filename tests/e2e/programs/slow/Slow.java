import java.io.IOException;
import java.net.Socket;

/** One slow function and one long wait. Usage: java Slow PORT SECONDS */
public class Slow {
    static long checksum(double seconds) {
        long total = 0;
        for (long start = System.nanoTime(); System.nanoTime() - start < seconds * 1e9; ) {
            for (int n = 0; n < 200000; n++) total = (total * 31 + n) % 65521;
        }
        return total;
    }

    static int fetch(int port) throws IOException {
        try (Socket peer = new Socket("127.0.0.1", port)) {
            peer.getOutputStream().write('?');
            return peer.getInputStream().read();
        }
    }

    public static void main(String[] arguments) throws IOException {
        System.out.println(checksum(Double.parseDouble(arguments[1])) + fetch(Integer.parseInt(arguments[0])));
    }
}
