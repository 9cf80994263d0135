/* For a static build. Debian's libpcap.a can capture from D-Bus, which needs libsystemd, and that has no
 * archive. With these two defined, the linker leaves that part of libpcap out. */
#include <pcap/pcap.h>

pcap_t *dbus_create(const char *device, const char *message, int *is_ours);
int dbus_findalldevs(void *devices, const char *message);

pcap_t *dbus_create(const char *device, const char *message, int *is_ours)
{
	(void)device, (void)message;
	*is_ours = 0;
	return NULL;
}

int dbus_findalldevs(void *devices, const char *message)
{
	(void)devices, (void)message;
	return 0;
}
