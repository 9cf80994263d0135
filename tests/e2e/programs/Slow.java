import java.net.*;

/** A method that is soon inlined, and then an interpreted one that waits for a peer. */
public class Slow {
    static long crunch(long x) {
        for (int i = 0; i < 100000; i++) x = x * 31 + (x >> 7) + i;
        return x;
    }

    static void awaitReply() throws Exception {
        InetAddress here = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, here); Socket client = new Socket(here, server.getLocalPort())) {
            client.getOutputStream().write(1);
            client.setSoTimeout(700);
            client.getInputStream().read();
        } catch (SocketTimeoutException expected) {
        }
    }

    public static void main(String[] arguments) throws Exception {
        long x = 0;
        for (int i = 0; i < 7000; i++) x = crunch(x);
        awaitReply();
        System.out.println(x != 0);
    }
}
