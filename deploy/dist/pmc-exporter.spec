# The tarball's files as an rpm. The caller defines tarball and pmc_version.

%global unit pmc_exporter.service
# The files are ready as they are. The digest and the compression are ones that EL8 knows.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_filedigest_algorithm 8
%global _binary_payload w6.gzdio

Name: pmc-exporter
Version: %{pmc_version}
Release: 1
Summary: Prometheus exporter for hardware performance counters
License: Various; see /usr/share/doc/pmc-exporter/licences
# Its own libraries must not be offered to other packages.
AutoReqProv: no
Requires: libc.so.6(GLIBC_2.28)(64bit)

%description
Exports CPU counters, timed slices and NIC registers, and arms new
measurements while it runs. Comes with its client, pmcctl.

%install
mkdir -p %{buildroot}/usr
tar -xf %{tarball} -C %{buildroot}/usr --strip-components=1 --no-same-owner --same-permissions
mv %{buildroot}/usr/share/pmc_exporter/etc %{buildroot}/etc
sed -i 's|/usr/local/|/usr/|' %{buildroot}/usr/lib/systemd/system/%{unit}

%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now %{unit} || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" = 0 ] || systemctl try-restart %{unit} || :
fi

# The state in /var/lib/pmc_exporter is not the package's, so nothing here removes it.
%files
%dir /etc/pmc_exporter
%config(noreplace) /etc/pmc_exporter/pmc_exporter.yml
%config(noreplace) /etc/default/pmc_exporter
/usr/bin/*
/usr/lib/pmc_exporter
/usr/lib/systemd/system/%{unit}
/usr/share/bash-completion/completions/*
/usr/share/pmc_exporter
%doc /usr/share/man/man*/*
%dir /usr/share/doc/pmc-exporter
%doc /usr/share/doc/pmc-exporter/*.*
%license /usr/share/doc/pmc-exporter/licences
